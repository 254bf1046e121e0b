// Package voters keeps a server that wants to start informed of the other
// servers: which of them run or wait, and where their logs end. That is the view by
// which package election decides.
//
// A waiting server tells it on its serf port, and a running one on its RPC port. Neither needs a token.
package voters
