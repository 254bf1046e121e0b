//go:build linux && monitoring

package e2e

// withPromtool is set by the build tag monitoring.
const withPromtool = true
