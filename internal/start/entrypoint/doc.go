// Package entrypoint keeps the contract of the official Consul image's
// docker-entrypoint.sh: its variables, its handling of arguments, and its change
// of user.
//
// official.Rewrite decides what the script would run. Prepare carries that out on
// this host.
package entrypoint
