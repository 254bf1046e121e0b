//go:build linux

package lifecycle

import (
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
)

func TestMain(m *testing.M) {
	e2e.Main(m, e2e.Tiers{
		Quick: e2e.Tests{
			TestLifecycleWithACLsAndTLS,
		},
		Long: e2e.Tests{
			TestGuardsHoldWith600MBOfLog,
		},
		Version: e2e.Tests{
			TestLifecycleWithACLsAndTLS,
			TestProbeVoter,
			TestCanStop,
		},
	})
}
