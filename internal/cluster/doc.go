// Package cluster asks running agents about the cluster that an agent is about
// to join. It joins nothing and changes nothing, and no answer is never an error.
package cluster
