// Package consulapi asks running agents.
//
// A [Client] is the HTTP API of the agent on this host, through consul/api. [RPC]
// uses the servers' RPC port, whose status calls need no token. Every call ends
// with its context, every reply is bounded, and no error holds a token.
package consulapi
