// Package gate gathers the facts that come over the network. Step holds the five
// rules by which an agent waits for its peers. Around it, and deciding nothing,
// are one loop that resolves, one that listens, and the asker.
package gate
