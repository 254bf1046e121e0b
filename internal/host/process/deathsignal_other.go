//go:build !linux

package process

// keepDeathSignal has nothing to keep: that setting is Linux's.
func keepDeathSignal() {}
