// Package lifecycle serves a pod after its agent has started: waiting for a
// leader, readiness, and leaving. It finds the agent by Consul's own client
// settings: CONSUL_HTTP_ADDR, the token and the TLS variables.
package lifecycle
