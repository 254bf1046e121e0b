- name: Wait until the others are a quorum
  ansible.builtin.command:
    argv: [consul-init, wait, --can-stop, "{{ limit }}"]
  changed_when: false

# A server that is only stopped fails the requests that it holds, and a leader forces an election.
- name: Leave, and hand any leadership over
  ansible.builtin.command:
    argv: [consul-init, leave, --server, "{{ limit }}"]

- ansible.builtin.import_tasks: restart.yaml

# A client keeps its dead connection to this address for 127 s. If the next server's
# leave sent it back here before then, one write would fail with "stream closed".
- name: Let the clients drop their connections to the old process
  ansible.builtin.wait_for:
    timeout: "{{ consul_pause | default(120) }}"
