//go:build unix

package datadir

import "golang.org/x/sys/unix"

// Writable returns why this process could not write to path, without writing.
func Writable(path string) error { return unix.Access(path, unix.W_OK) }
