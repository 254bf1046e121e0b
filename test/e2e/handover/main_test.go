//go:build linux

package handover

import (
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
)

func TestMain(m *testing.M) {
	e2e.Main(m, e2e.Tiers{
		Quick: e2e.Tests{
			TestClientReturnsAtANewAddress,
		},
		Long: e2e.Tests{
			TestHandoverAmongFiftyAgentsStillHoldsAMinuteLater,
		},
		Version: e2e.Tests{
			TestClientReturnsAtANewAddress,
			TestServerReturns,
			TestNamesOfAgentsThatWereWipedInAnOutageAreFreed,
			TestHandoverNeverMakesADeadServicePass,
			TestARevivedEntryWhoseSuccessorNeverComesIsReaped,
			TestAutoEncryptClientFindsTheLeaderByGossip,
		},
	})
}
