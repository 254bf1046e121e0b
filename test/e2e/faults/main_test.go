//go:build linux

package faults

import (
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
)

func TestMain(m *testing.M) {
	e2e.Main(m, e2e.Tiers{
		Long: e2e.Tests{
			TestAServiceFileThatCountsOnTheAgentToken,
			TestARecoveryTokenThatIsAlsoTheDefaultToken,
			TestAServiceThatOutlivesItsTokenStaysInTheCatalog,
			TestACheckThatOutlivesItsTokenStaysPassing,
			TestDNSThatMayReadServicesButNoNodes,
			TestAClientWithCertificatesButNoVerifyOutgoing,
			TestAServerWhoseNameIsOnlyInTheSubject,
			TestADomainThatTheCertificatesDoNotHave,
			TestACertificateFileWithoutItsIntermediate,
			TestACertificateThatIsRenewedButNotReloaded,
			TestRPCThatIsBoundToTheLANAddressAlone,
			TestAServerThatAFirewallKeepsOutOfTheWANPool,
			TestASecondaryDatacenterThatWasNeverJoined,
			TestASecondaryThatRestartsWhileThePrimaryIsDown,
			TestAReplicationTokenThatCannotGetACA,
			TestTwoClientsThatAdvertiseOnePublicAddress,
			TestAPublicAddressThatChangesUnderTheAgent,
			TestJoiningTheOnlyPublishedPortWhichIsHTTP,
			TestAServerBehindNATWithNoWANAddress,
		},
	})
}
