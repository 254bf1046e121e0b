# A server keeps its own entry in the catalog up to date.
node_prefix "consul-server-" {
  policy = "write"
}
