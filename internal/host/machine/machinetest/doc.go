// Package machinetest makes up a Machine of which everything is known, for tests
// that touch neither the disk nor the network.
package machinetest
