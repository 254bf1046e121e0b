// Package faults rebuilds faults of ACLs, TLS, federation and NAT that Consul's users have met.
//
// Each test first shows the symptom with plain Consul, and then what consul-init says of it.
package faults
