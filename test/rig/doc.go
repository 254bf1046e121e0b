// Package rig starts real Consul agents behind faulty DNS, for the demo, the
// tests and the benchmark alike.
//
// A Net is a private network in Linux namespaces, with one Host for each agent
// and a nameserver of its own. Process and DNS also work on plain loopback.
package rig
