# For the agents' default token, with which they answer DNS queries.
# Callers of an agent's HTTP API who send no token get this too.
node_prefix "" {
  policy = "read"
}

service_prefix "" {
  policy = "read"
}
