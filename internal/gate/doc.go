// Package gate gathers the facts that come over the network: it waits for an
// agent's peers as its policy says, and asks the ones that run.
package gate
