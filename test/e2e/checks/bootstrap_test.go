//go:build linux

package checks

import (
	"testing"
)

func TestBootstrapFaults(t *testing.T) {
	runFaults(t, map[string]fault{
		"both": {
			args:   []string{"-bootstrap", "-config-file=a.hcl"},
			files:  map[string]string{"a.hcl": "server = true, bootstrap_expect = 3"},
			check:  "bootstrap",
			status: "fail",
			says:   []string{"(-bootstrap)", "(a.hcl)"},
			dies:   "mutually exclusive",
		},
		"both, expecting one": {
			args:   []string{"-server", "-bootstrap", "-bootstrap-expect=1"},
			check:  "bootstrap",
			status: "ok",
		},
		"count on a client": {
			args:   []string{"-bootstrap-expect=3"},
			check:  "bootstrap",
			status: "fail",
			says:   []string{"-bootstrap-expect", "server is false"},
			dies:   "requires 'server = true'",
		},
		"bootstrap on a client": {
			args:   []string{"-bootstrap", "-server=false"},
			check:  "bootstrap",
			status: "fail",
			says:   []string{"(-server)"},
			dies:   "requires 'server = true'",
		},
		"even count": {
			args:   []string{"-server", "-bootstrap-expect=4"},
			check:  "bootstrap",
			status: "warn",
			says:   []string{"even"},
		},
		"too few listed": {
			args:  []string{"-server", "-bootstrap-expect=3", "-retry-join=10.77.0.10", "-retry-join=10.77.0.1"},
			check: "bootstrap", status: "warn", says: []string{"there can be only 2"},
		},
	})
}
