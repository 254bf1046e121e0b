// Package checks pairs each finding of consul-init check with what real Consul does on the same input.
package checks
