//go:build linux

package election

import (
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
)

func TestMain(m *testing.M) {
	e2e.Main(m, e2e.Tiers{
		Quick: e2e.Tests{
			TestAnEmptyServerWaitsBesideAnOlderLog,
		},
		Version: e2e.Tests{
			TestAnOlderLogWaitsBesideAnEmptyServer,
		},
	})
}
