- name: Wait until the others are a quorum
  ansible.builtin.command:
    argv: [consul-init, wait, --can-stop, "{{ limit }}"]
  changed_when: false

# A server that is only stopped fails the requests that it holds, and a leader forces an election.
- name: Leave, and hand any leadership over
  ansible.builtin.command:
    argv: [consul-init, leave, --server, "{{ limit }}"]

- ansible.builtin.import_tasks: restart.yaml
