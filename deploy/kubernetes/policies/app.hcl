# For the example workload.
key_prefix "example-app/" {
  policy = "write"
}
