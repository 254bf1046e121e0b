package gate

import (
	"net/netip"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/rules/election"
)

func TestTheManualShowsTheLineOfAHeldServer(t *testing.T) {
	page, err := os.ReadFile("../../../docs/empty-disks.md")
	if err != nil {
		t.Fatal(err)
	}
	shown := regexp.MustCompile(`(?m)^(\[WARN\] .+)…$`).FindSubmatch(page)
	if shown == nil {
		t.Fatal("the page shows no warning")
	}

	var logged strings.Builder
	held := heldLog{log: hclog.New(&hclog.LoggerOptions{Name: "consul-init", Output: &logged, DisableTime: true})}
	away := election.Voter{Addr: netip.MustParseAddrPort("10.0.0.3:8300")}
	held.observe(election.Decision{Reason: election.VotersAway, Away: []election.Voter{away}}, 0)

	if !strings.HasPrefix(logged.String(), string(shown[1])) {
		t.Errorf("a held server logs:\n%s", logged.String())
	}
}
