package diagnosis

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
)

func TestOnlyATerminalGetsColour(t *testing.T) {
	r := Diagnose(*lostVolumes(), lenient)
	if out := text(t, r, false); strings.Contains(out, "\x1b") {
		t.Error(out)
	}
	if out := text(t, r, true); !strings.Contains(out, "\x1b[1;31mFAIL\x1b[0m cluster:") {
		t.Error(out)
	}
}

// TestNoClusterForgesOutputOrInvitesARiskyRecovery faults pile up on clusters whose peers send hostile names.
func TestNoClusterForgesOutputOrInvitesARiskyRecovery(t *testing.T) {
	const hostile = "x'\nFAIL $(reboot) `id`;\x1b[2J"
	faults := []func(*ObservedAgent){
		silent(Stopped),
		silent(Unreachable),
		silent(Hangs),
		silent(Garbled),
		silent(OtherKey),
		validUntil(2020, 1),
		func(a *ObservedAgent) { a.Raft = nil },
		func(a *ObservedAgent) { a.Raft = &consulapi.ServerStatus{} },
		func(a *ObservedAgent) { a.Servers = nil },
		waiting(0),
		waiting(30),
		expecting(7),
		func(a *ObservedAgent) { a.UDPBlocked = true },
		inDatacenter(hostile),
		func(a *ObservedAgent) { a.ID = hostile },
		func(a *ObservedAgent) { a.Bootstrap = true },
	}
	leadsOrMayHoldData := func(a ObservedAgent) bool {
		mayHoldData := a.Raft == nil && !a.isDown() && a.Datacenter == "dc1"
		return a.leader().IsValid() || mayHoldData
	}

	random := rand.New(rand.NewPCG(1, 2))
	recoveries := 0
	for range 3000 {
		split := servers(4).elect(4, 0, 1).elect(9, 2, 3)
		clusters := []*Cluster{healthy(), lostVolumes(), servers(3), split, clientOf(healthy())}
		c := clusters[random.IntN(len(clusters))]
		for i := range c.Agents {
			c.Agents[i].Name += hostile
			if i > 0 && random.IntN(3) == 0 {
				fault := faults[random.IntN(len(faults))]
				fault(&c.Agents[i])
			}
		}

		if random.IntN(2) == 0 {
			c.Keep = c.Agents[random.IntN(len(c.Agents))].Addr.String()
		}

		r := Diagnose(*c, lenient)
		out := text(t, r, false)
		for _, forged := range []string{"\nFAIL $", "$(", "`id`", "\x1b"} {
			if strings.Contains(out, forged) {
				t.Fatalf("a peer's text got through:\n%s", out)
			}
		}

		followsTheRulesOfAdvice(t, c, r)
		if r.Recovery == nil {
			continue
		}
		recoveries++
		if slices.ContainsFunc(c.Agents, leadsOrMayHoldData) {
			t.Fatalf("recovery is not safe here:\n%s", out)
		}
	}
	if recoveries == 0 {
		t.Error("no cluster needed recovery")
	}
}
