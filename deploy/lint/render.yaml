# Writes each host's Consul files to OUT/HOST/etc/... on this machine, and connects to no host:
#
#   out=$(mktemp -d)
#   ansible-playbook -i inventory.yaml render.yaml -e out="$out"
#   consul-init lint --strict --fail-unchecked "$out"
#
# Point `templates` at those of your own role. What they render may hold secrets, so remove OUT afterwards.
- name: Render the Consul files of every host
  hosts: consul
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    templates:
      etc/consul.d/consul.hcl: templates/consul.hcl.j2
      etc/systemd/system/consul.service: templates/consul.service.j2
  tasks:
    - name: Make the directories
      ansible.builtin.file:
        path: "{{ out }}/{{ inventory_hostname }}/{{ item | dirname }}"
        state: directory
        mode: "0700"
      loop: "{{ templates | list }}"
    - name: Render the files
      ansible.builtin.template:
        src: "{{ item.value }}"
        dest: "{{ out }}/{{ inventory_hostname }}/{{ item.key }}"
        mode: "0600"
      loop: "{{ templates | dict2items }}"
