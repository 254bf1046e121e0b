//go:build linux

// Command twins tests the promise that consul-init is never worse than plain
// Consul. It makes a scenario from each seed, and plays it twice in networks of
// its own: once with plain agents, and once with each agent behind consul-init.
// Traffic runs all the while, in the cluster and in a foreign one beside it.
//
//	twins [-count N] [-seed FIRST] [-parallel P] [-consul-init PATH] [-logs DIR] [SEED or NAME...]
//
// consul-init is worse if the plain cluster ends healthy and the other one is
// not healthy 12 s later, or if something comes to a harm that it is spared
// with plain Consul. It is better if the same holds the other way round.
package main
