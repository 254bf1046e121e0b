# For "leave" on a client. It cannot stop a server.
agent_prefix "" {
  policy = "write"
}

agent_prefix "consul-server-" {
  policy = "deny"
}
