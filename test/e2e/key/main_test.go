//go:build linux

package key

import (
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
)

func TestMain(m *testing.M) {
	e2e.Main(m, e2e.Tiers{
		Quick: e2e.Tests{
			TestOnePeerWithTheWrongKeyStopsNobody,
		},
		Version: e2e.Tests{
			TestKeyIsProvedAgainstALivePeer,
			TestNewAgentsJoinAtEveryStepOfAKeyRotation,
		},
	})
}
