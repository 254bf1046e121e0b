# For "probe --voter" on a server: who it is, and whether raft counts its vote.
agent_prefix "consul-server-" {
  policy = "read"
}

operator = "read"
