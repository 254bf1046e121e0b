//go:build unix && !linux

package rig

import "syscall"

// dieWithParent has no means outside Linux; callers kill what they start.
func dieWithParent(*syscall.SysProcAttr) {}
