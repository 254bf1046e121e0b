# A client keeps its own entry in the catalog up to date. Clients are named after Kubernetes
# nodes: if those names share a prefix, put it here.
node_prefix "" {
  policy = "write"
}

node_prefix "consul-server-" {
  policy = "read"
}

# To compare the services that are registered with it against the catalog.
service_prefix "" {
  policy = "read"
}
