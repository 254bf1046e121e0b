# A client of the servers in server.hcl: see docs/tutorial.md.
# Its name, the addresses to join, the gossip key and its tokens are in files of their own.

datacenter = "dc1"
data_dir   = "/opt/consul"

disable_update_check = true

# The HTTP API and DNS have no TLS, so they serve only this host.
client_addr = "127.0.0.1"

tls {
  defaults {
    ca_file         = "/etc/consul.d/consul-agent-ca.pem"
    verify_outgoing = true
  }

  internal_rpc {
    verify_server_hostname = true
  }
}

# At each start the client shows its agent token to a server, and gets a certificate. It renews that by itself.
auto_encrypt {
  tls = true
}

acl {
  enabled        = true
  default_policy = "deny"
}
