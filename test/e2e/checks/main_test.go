//go:build linux

package checks

import (
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
)

func TestMain(m *testing.M) {
	e2e.Main(m, e2e.Tiers{
		Quick: e2e.Tests{
			TestBootstrapFaults,
		},
		Version: e2e.Tests{
			TestGossipKeyFaults,
			TestArgumentFaults,
			TestNodeIDFaults,
			TestDataDirFaults,
			TestAddressFaults,
			TestBootstrapFaults,
			TestSettingFaults,
			TestTLSFaults,
			TestWhatEndsConsulAsItStarts,
			TestValidateAcceptsWhatTheAgentAccepts,
			TestPrecedenceMatchesConsul,
			TestConfigTextsAreJudgedAsConsulJudgesThem,
			TestACAWithANegativeSerialNumber,
			TestADamagedRaftSnapshot,
			TestOldConsulDoesNotStartOverANewerLog,
			TestCertificatesThatPeersRefuse,
			TestClientsWithAutoEncrypt,
			TestTokenThatTheClusterDoesNotKnow,
			TestWhatTokensAllow,
			TestSnapshotsThatAreGone,
			TestServersThatCannotElect,
			TestFederation,
		},
	})
}
