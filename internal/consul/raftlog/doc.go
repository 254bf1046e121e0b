// Package raftlog reads who votes from the files of a running server.
//
// Under ACLs Consul tells that only to a token with operator:read, but every
// server has the raft configuration in its own log. The package only reads, and
// takes no lock.
package raftlog
