// Package consulcli asks the real consul binary for its version, and whether it
// accepts an agent's settings. It never starts an agent.
//
// Settings reach the binary through pipes, so no secret is in an argument or on disk.
package consulcli
