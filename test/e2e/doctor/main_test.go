//go:build linux

package doctor

import (
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
)

func TestMain(m *testing.M) {
	e2e.Main(m, e2e.Tiers{
		Quick: e2e.Tests{
			TestDoctorEachJoinedItself,
		},
		Long: e2e.Tests{
			TestDrills,
			TestARestoreUnderWayIsNoDifference,
			TestAReplicaThatDiffersCanBeKept,
			TestDoctorLostVolumesAtTheOldAddresses,
		},
		Version: e2e.Tests{
			TestDoctorHealthy,
			TestDoctorLeftAlone,
			TestDoctorLostVolumes,
			TestDoctorComparesAutopilotWithTheConfig,
			TestAReplicaThatDiffersIsSavedAndRefilled,
		},
	})
}
