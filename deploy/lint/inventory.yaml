# Three servers and a client, for render.yaml.
consul:
  vars:
    consul_datacenter: dc1
  children:
    consul_servers:
      hosts:
        server-1: {ansible_host: 10.0.0.11}
        server-2: {ansible_host: 10.0.0.12}
        server-3: {ansible_host: 10.0.0.13}
    consul_clients:
      hosts:
        web-1: {ansible_host: 10.0.0.21}
