//go:build !linux

package datadir

// SnapshotInUse is always false: only Linux has the leases that show it.
func SnapshotInUse(string) bool { return false }
