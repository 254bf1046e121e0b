# For servers and clients alike. Each mounts its own certificate, and its agent's token beside this file.
ports {
  http  = -1
  https = 8501
}

tls {
  defaults {
    ca_file         = "/consul/secrets/ca.pem"
    cert_file       = "/consul/secrets/tls.crt"
    key_file        = "/consul/secrets/tls.key"
    verify_outgoing = true
  }

  # Agents prove themselves with a certificate. Callers of the HTTPS API do so with a token.
  internal_rpc {
    verify_incoming        = true
    verify_server_hostname = true
  }
}

acl {
  enabled        = true
  default_policy = "deny"
}
