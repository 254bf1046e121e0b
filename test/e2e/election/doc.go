// Package election tests that an empty disk never decides an election, beside plain Consul, where it does.
package election
