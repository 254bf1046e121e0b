// Package msgpack reads the MessagePack that memberlist, serf, raft and Consul's RPC write.
//
// They all write a Go struct as a map from the names of its fields to their
// values. A [Reader] walks such a map, in memory or from a stream, so that its
// caller can pick out the few fields that it needs.
package msgpack
