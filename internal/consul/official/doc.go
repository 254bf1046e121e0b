// Package official knows what the entrypoint script of the official Consul image
// does with its arguments. Rewrite works that out, and does no I/O of its own.
package official
