// Package raftlog reads a server's raft files, also while it runs: whether they
// hold state, and who votes.
//
// Under ACLs Consul tells the latter only to a token with operator:read, but every
// server has the raft configuration in its own log. The package only reads.
package raftlog
