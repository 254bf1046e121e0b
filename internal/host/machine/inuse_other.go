//go:build !linux

package machine

// OpenForWriting is always false: only Linux has the leases that show it.
func (local) OpenForWriting(string) bool { return false }
