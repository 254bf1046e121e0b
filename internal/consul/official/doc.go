// Package official knows what the entrypoint script of the official Consul image does with its arguments.
package official
