// Package trial uses a running agent as its users do, and fills an outcome.Trials. It writes nothing.
//
// [Trial.Read] is one request to the servers, and [Trial.Rest] is a handful. The user's token goes only to
// the agent's HTTP API. The agent's own tokens go only where it sends them itself: to a server's RPC port.
package trial
