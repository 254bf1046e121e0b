//go:build !linux

package process

// AwaitExit is false, since only Linux tells when a process that is no child ends.
func AwaitExit(int) bool { return false }
