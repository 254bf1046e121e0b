// Package agentconfig merges a Consul agent's flags, -hcl fragments and config
// files, in Consul's order, into the few settings that consul-init needs.
//
// It never rejects a flag or key only because it does not know it: newer
// versions of Consul have more.
package agentconfig
