// Package keyring parses Consul gossip keys and keyring files, and names the
// mistake behind a key that Consul would reject.
//
// No error and no formatted Key holds key material.
package keyring
