// Package consulapi is the one client for a running agent.
//
// [Local] and [Peer] return a [Client] for the HTTP API. [AskServer] and
// [ShakeHands] use a server's RPC port, whose status calls need no token.
// Every call ends with its context, every reply is bounded, and no error holds
// the token.
package consulapi
