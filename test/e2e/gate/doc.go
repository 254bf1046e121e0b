// Package gate tests when the gate lets an agent start, under each fault of DNS and of its peers.
package gate
