//go:build linux

package prepare

import (
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
)

func TestMain(m *testing.M) {
	e2e.Main(m, e2e.Tiers{
		Quick: e2e.Tests{
			TestPrepareThenPlainConsul,
		},
		Version: e2e.Tests{
			TestPrepareThenPlainConsul,
			TestUsersSettingsBeatTheGeneratedConfig,
		},
	})
}
