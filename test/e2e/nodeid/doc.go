// Package nodeid tests which node ID an agent gets: after a wipe, on a cloned disk, and beside an
// agent of its name.
package nodeid
