//go:build linux

package e2e

import (
	"flag"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// Tests lists test functions, not names, so that a list cannot go stale and still compile.
type Tests []func(*testing.T)

// Tiers says when the tests of a package run. A test that is neither Quick nor
// Long is in the tier "rest", which CI runs.
type Tiers struct {
	// Quick tests run before each commit, in `make test`.
	Quick Tests
	// Long tests run in `make test-long`, and not in CI.
	Long Tests
	// Version tests run once more in CI, on the oldest Consul. They branch on
	// the version, or judge how we read Consul's config, gossip, RPC or data.
	Version Tests
}

// choose narrows the run to one tier. The other tests are left out, and so are not reported as skipped.
func (t Tiers) choose(tier string) error {
	switch tier {
	case "":
		return nil
	case "quick":
		return setFilter("test.run", t.Quick)
	case "rest":
		return setFilter("test.skip", slices.Concat(t.Quick, t.Long))
	case "long":
		return setFilter("test.run", t.Long)
	case "version":
		return setFilter("test.run", t.Version)
	}
	return fmt.Errorf("E2E_TIER is %q: it must be quick, rest, long, version or empty", tier)
}

func setFilter(name string, tests Tests) error {
	filter := flag.Lookup(name).Value
	if filter.String() != "" {
		return fmt.Errorf("this E2E_TIER sets -%s itself: drop one of the two", name)
	}
	var names []string
	for _, test := range tests {
		qualified := runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name()
		names = append(names, qualified[strings.LastIndex(qualified, ".")+1:])
	}
	return filter.Set("^(" + strings.Join(names, "|") + ")$")
}
