// Package bootstrap makes a Consul agent start right the first time: it checks
// the agent's settings, waits for its peers, settles its node ID, writes a small
// config and execs it.
//
// An error from this package says the cause and the fix. Unless it is the
// context's, it has a method ExitCode() int with the command line's exit code.
package bootstrap
