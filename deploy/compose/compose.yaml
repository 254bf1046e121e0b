# Three servers, a client and a job that needs a leader: see docs/containers.md.
name: consul

x-agent: &agent
  image: consul-drop-in:dev
  environment:
    CONSUL_BIND_INTERFACE: eth0
    CONSUL_LOCAL_CONFIG: '{"disable_update_check": true}'
    CONSUL_INIT_GOSSIP_KEY: ${GOSSIP_KEY:?set it to the output of consul keygen}
    CONSUL_INIT_PEER: server-{1..3}

x-server: &server
  <<: *agent
  command: agent -server -bootstrap-expect=3

services:
  server-1:
    <<: *server
    hostname: server-1
    volumes: ["server-1:/consul/data"]
  server-2:
    <<: *server
    hostname: server-2
    volumes: ["server-2:/consul/data"]
  server-3:
    <<: *server
    hostname: server-3
    volumes: ["server-3:/consul/data"]
  client:
    <<: *agent
    hostname: client
    command: agent
  app:
    image: consul-drop-in:dev
    user: consul
    # Every agent keeps its API on loopback, so a caller shares the client's network.
    network_mode: service:client
    command: consul-init wait --timeout=5m -- consul kv put example-app/started yes

volumes:
  server-1:
  server-2:
  server-3:
