// Package samecluster decides whether another pool of agents is our cluster.
//
// The name of the datacenter proves little, since most are dc1. Neither does a
// key that staging shares with production, nor a server ID that was derived from a name.
package samecluster
