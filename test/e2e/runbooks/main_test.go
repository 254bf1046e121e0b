//go:build linux

package runbooks

import (
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
)

func TestMain(m *testing.M) {
	e2e.Main(m, e2e.Tiers{})
}
