// Package datadir reads the state that Consul keeps in its data directory. It
// changes nothing there.
package datadir
