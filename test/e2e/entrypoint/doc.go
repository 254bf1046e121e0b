// Package entrypoint tests consul-init in place of the official image's entrypoint script.
package entrypoint
