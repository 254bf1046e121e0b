//go:build linux

package gate

import (
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
)

func TestMain(m *testing.M) {
	e2e.Main(m, e2e.Tiers{
		Quick: e2e.Tests{
			TestNameAbsentAtFirst,
			TestHealthyClusterFormsWithoutAWarning,
		},
		Long: e2e.Tests{
			TestManyClientsAtOnceSpareRealServers,
		},
		Version: e2e.Tests{
			TestHealthyClusterFormsWithoutAWarning,
			TestWhatConsulResolvesTheGateDoes,
			TestDottedNameResolvesAsConsulResolvesIt,
			TestServersWithRaftStateStartWithoutDNS,
			TestRaftDBAloneIsNotRaftState,
			TestClientThatRemembersPeersDoesNotWait,
			TestAVoterIsHeldWhileItsNamesLeadToAnotherCluster,
			TestAnotherClusterIsKnownThoughItsRPCPortIsClosedToUs,
		},
	})
}
