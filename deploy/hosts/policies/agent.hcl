# For the agent token of one server or client. Put its node name in place of NODE_NAME.

# To keep its own entry in the catalog up to date. A client also needs this to get its certificate.
node "NODE_NAME" {
  policy = "write"
}

# To compare the services that are registered with it against the catalog.
service_prefix "" {
  policy = "read"
}
