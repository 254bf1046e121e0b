//go:build !linux

package process

// HasFileCapabilities is false: only Linux has them.
func HasFileCapabilities(string) bool { return false }
