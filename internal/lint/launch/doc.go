// Package launch works out what a container starts. It follows wrappers, the
// official entrypoint, consul-init and shell scripts, and runs none of them.
package launch
