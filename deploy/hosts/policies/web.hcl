# To register the service "web", and no other.
service "web" {
  policy = "write"
}
