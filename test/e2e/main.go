//go:build linux

package e2e

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/rig"
)

var (
	// Tools are the programs under test.
	Tools rig.Tools
	// OldConsul is set for the generation before 1.10, which lacks some settings.
	OldConsul bool
	// realRoot is false in a user namespace, which has only one user.
	realRoot bool
)

// Main is each package's TestMain. It runs the tier that $E2E_TIER names, or
// else all tests, in namespaces of their own.
func Main(m *testing.M, tiers Tiers) {
	flag.Parse()
	if err := tiers.choose(os.Getenv("E2E_TIER")); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	os.Exit(rig.Isolated(func(found rig.Tools) int {
		Tools = found
		version := Tools.ConsulVersion()
		fmt.Println("Consul", version)
		var major, minor int
		if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil {
			fmt.Println("CONSUL does not print a version:", err)
			return 1
		}
		OldConsul = major == 1 && minor < 10

		mapping, _ := os.ReadFile("/proc/self/uid_map")
		realRoot = !strings.HasSuffix(strings.TrimSpace(string(mapping)), " 1")
		return m.Run()
	}))
}

// NeedsUsers guards a test that changes user. CI may not skip it.
func NeedsUsers(t *testing.T) {
	t.Helper()
	switch {
	case realRoot:
	case os.Getenv("CI") != "":
		t.Fatal("this test changes user, so CI must run it as root")
	default:
		t.Skip("this test changes user: run it as root")
	}
}
