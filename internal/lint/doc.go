// Package lint checks the Consul agents in Kubernetes manifests and Compose
// files. Each agent becomes a made-up Machine for the ordinary checks, and the
// rules here then judge the agents together. It uses no network and runs nothing.
package lint
