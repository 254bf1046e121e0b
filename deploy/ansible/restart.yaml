# The systemd module would print the unit's settings, which may hold secrets.
- name: Have systemd read the unit that was checked
  ansible.builtin.command: systemctl daemon-reload
  changed_when: false

- name: Restart the agent
  ansible.builtin.command:
    argv: [systemctl, restart, "{{ unit }}"]

- name: Wait until it is a member, and as a server votes
  ansible.builtin.command:
    argv: [consul-init, wait, --voter, "{{ limit }}"]
  changed_when: false
