// Package lint checks the Consul agents in Kubernetes manifests, Compose files,
// systemd units and config directories. It uses no network, and runs nothing but
// the Consul binary that it may be given.
//
// The packages kube, compose and hosts read the input into workloads, and launch
// finds the agents that those start. Each agent becomes a member, on a made-up
// Machine, and gets the ordinary checks of one agent. The members are then grouped
// into clusters by their join entries, and the rules judge each cluster.
package lint
