// Package dnswait resolves the peers of a Consul agent as Consul will, and
// waits until enough of them have resolved several times in a row.
//
// A Resolver looks up one name, Resolve makes one round over all peers, and a
// Gate repeats rounds until it opens.
//
// Inside a Resolver each name has a search. A search has a candidate for each
// full name that Consul would try, and a candidate has a probe for each record
// type. A probe is one question, with a route to each nameserver.
package dnswait
