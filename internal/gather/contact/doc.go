// Package contact reaches other agents as the local agent would, with its keys
// and certificates. It makes the network clients from the agent's facts, puts the
// questions, and leaves the conclusions to packages liveness and samecluster.
package contact
