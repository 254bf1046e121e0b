// Package lifecycle serves a pod after its agent has started: waiting for a
// leader, readiness, and leaving. It finds the agent by Consul's own client
// variables, or else by the settings of the agent that runs here.
package lifecycle
