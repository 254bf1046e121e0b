//go:build linux

// Package e2e runs the built binary with real Consul agents, each on a host of
// its own in a private network.
package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/rig"
)

var (
	tools rig.Tools
	// oldConsul is set for the generation before 1.10, which lacks some settings.
	oldConsul bool
	// realRoot is false in a user namespace, which has only one user.
	realRoot bool
)

func TestMain(m *testing.M) {
	os.Exit(rig.Isolated(func(found rig.Tools) int {
		tools = found
		version := tools.ConsulVersion()
		fmt.Println("Consul", version)
		var major, minor int
		if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil {
			fmt.Println("CONSUL does not print a version:", err)
			return 1
		}
		oldConsul = major == 1 && minor < 10
		mapping, _ := os.ReadFile("/proc/self/uid_map")
		realRoot = !strings.HasSuffix(strings.TrimSpace(string(mapping)), " 1")
		return m.Run()
	}))
}

// needsUsers guards a test that changes user. CI may not skip it.
func needsUsers(t *testing.T) {
	t.Helper()
	switch {
	case realRoot:
	case os.Getenv("CI") != "":
		t.Fatal("this test changes user, so CI must run it as root")
	default:
		t.Skip("this test changes user: run it as root")
	}
}
