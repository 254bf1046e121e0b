# For "leave --server" on a server.
agent_prefix "consul-server-" {
  policy = "write"
}
