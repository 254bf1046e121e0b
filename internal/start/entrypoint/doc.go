// Package entrypoint keeps the contract of the official Consul image's
// docker-entrypoint.sh: its variables, its handling of arguments, and its change
// of user.
//
// Rewrite decides what the script would run, and does no I/O. Prepare carries
// that out on this host.
package entrypoint
