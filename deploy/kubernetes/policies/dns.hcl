# For DNS. Callers of a client's API who send no token get this too.
node_prefix "" {
  policy = "read"
}

service_prefix "" {
  policy = "read"
}
