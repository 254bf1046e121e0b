// Package dnswait resolves the peers of a Consul agent as Consul will, and
// waits until enough of them have resolved several times in a row.
//
// A Resolver looks up one name, Resolve makes one round over all peers, and a
// Gate repeats rounds until it opens.
package dnswait
