// Package key tests how the gossip key reaches Consul, is proved against a peer, and is rotated.
package key
