# One of three servers, with TLS and ACLs that deny: see docs/tutorial.md.
# Its name, the addresses to join, the gossip key and its tokens are in files of their own.

server           = true
bootstrap_expect = 3
datacenter       = "dc1"
data_dir         = "/opt/consul"

disable_update_check = true

# The HTTP API and DNS have no TLS, so they serve only this host.
client_addr = "127.0.0.1"

tls {
  defaults {
    ca_file         = "/etc/consul.d/consul-agent-ca.pem"
    cert_file       = "/etc/consul.d/server.pem"
    key_file        = "/etc/consul.d/server-key.pem"
    verify_incoming = true
    verify_outgoing = true
  }

  # Without this, a client's certificate would be enough to pose as a server.
  internal_rpc {
    verify_server_hostname = true
  }
}

# The servers issue the clients' certificates, from the CA of Consul's service mesh.
auto_encrypt {
  allow_tls = true
}

connect {
  enabled = true
}

acl {
  enabled        = true
  default_policy = "deny"
}

# A server that crashes keeps its vote, and so counts again as soon as it is back.
autopilot {
  min_quorum = 3
}
