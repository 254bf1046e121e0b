# Restarts the Consul agents of one datacenter, and stops at the first fault. See docs/hosts.md.
- name: Check every host before any restart
  hosts: consul_servers:consul_clients
  <<: &common
    gather_facts: false
    become: true
    any_errors_fatal: true
    environment: "{{ consul_environment | default({}) }}"
    vars:
      unit: "{{ consul_unit | default('consul') }}"
      limit: "--timeout={{ consul_timeout | default('5m') }}"
  tasks:
    - name: Refuse a token that Ansible would show in commands and logs
      ansible.builtin.assert:
        that: "'CONSUL_HTTP_TOKEN' not in consul_environment | default({})"
        fail_msg: Put the token in a file on each host, and give consul_environment its path as CONSUL_HTTP_TOKEN_FILE.
        quiet: true

    - name: Check that a restart would work
      ansible.builtin.command:
        argv: [consul-init, check, --unit, "{{ unit }}"]
      <<: &only_reads
        changed_when: false
        check_mode: false

    - name: Check that the agent is well, and that the others are a quorum without it
      ansible.builtin.command: consul-init probe --voter --can-stop --timeout=10s
      <<: *only_reads

    - name: Ask the agent for its role
      ansible.builtin.command: consul info
      register: info
      <<: *only_reads

    # A server among the clients would be restarted with no regard for the quorum.
    - name: Check that the inventory has that role
      ansible.builtin.assert:
        that:
          - ('\tserver = true' in info.stdout_lines) == ('consul_servers' in group_names)
          - ('\tserver = true' in info.stdout_lines) != ('consul_clients' in group_names)
        fail_msg: Put each server in consul_servers alone, and each client in consul_clients alone.
        quiet: true

- name: Restart the followers
  hosts: consul_servers
  serial: 1
  <<: *common
  tasks:
    # The leader may have changed since the checks.
    - name: Ask whether the server leads
      ansible.builtin.command: consul info
      register: info
      <<: *only_reads

    - ansible.builtin.import_tasks: restart-server.yaml
      when: ('\tleader = true' not in info.stdout_lines)

- name: Restart the leader
  hosts: consul_servers
  serial: 1
  <<: *common
  tasks:
    - ansible.builtin.import_tasks: restart-server.yaml
      when: ('\tleader = true' in info.stdout_lines)

- name: Restart the clients
  hosts: consul_clients
  serial: "{{ consul_client_batch | default(1) }}"
  <<: *common
  tasks:
    - ansible.builtin.import_tasks: restart.yaml
