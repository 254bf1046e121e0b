//go:build linux

// Command twins tests the promise that consul-init is never worse than plain
// Consul. It makes a scenario from each seed, and plays it twice in networks of
// its own: once with plain agents, and once with each agent behind consul-init.
// Traffic runs all the while, in the cluster and in a foreign one beside it.
//
//	twins [-count N] [-seed FIRST] [-parallel P] [-consul-init PATH] [-logs DIR] [SEED or NAME...]
//
// A scenario that seems harmed is played again beside a control. The exit code is 1
// for any harm of consul-init's own, and for too much lateness. The section "Twins"
// of docs/benchmark.md has the verdicts, and judge.go decides them.
//
// The words of this package:
//
//	scenario   a cluster's settings, and up to three steps (scenario.go, generate.go, known.go)
//	step       one event, such as a restart, with the faults around it (event.go, emptydisks.go, names.go)
//	world      the network and agents of one twin; the wrapped one has consul-init (world.go, setup.go)
//	control    a plain twin that starts each agent when consul-init execs it (starts.go)
//	actor      an agent that the event starts; the other members are bystanders
//	harm       something that a twin has lost, such as a write or a vote (inspect.go, promises.go)
//	outcome    how one step ended for one twin (outcome.go, play.go, referee.go)
//	run        one play of a scenario; a lost scenario gets several (replays.go)
package main
