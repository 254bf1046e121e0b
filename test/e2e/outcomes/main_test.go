//go:build linux

package outcomes

import (
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
)

func TestMain(m *testing.M) {
	e2e.Main(m, e2e.Tiers{
		Quick: e2e.Tests{
			TestTheReportInTheManual,
		},
		Long: e2e.Tests{
			TestAServiceThatIsMissingForNoKnownCause,
		},
		Version: e2e.Tests{
			TestTokensThatDoNotAllowEnough,
			TestReplication,
		},
	})
}
