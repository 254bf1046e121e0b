//go:build linux

package key

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/consul-init/consul-init/bootstrap"
	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

// encryption is one agent's encryption.
type encryption struct {
	key               string
	ring              []string
	plainIn, plainOut bool
}

func (g encryption) apply(n *e2e.Node) *e2e.Node {
	if g.key != "" {
		n.Args = append(n.Args, "-encrypt="+g.key)
	}
	if g.ring != nil {
		ring, err := json.Marshal(g.ring)
		e2e.Must(n.T, err)
		n.WriteFile("data/serf/local.keyring", string(ring))
	}
	n.Args = append(n.Args,
		fmt.Sprintf("-hcl=encrypt_verify_incoming = %t, encrypt_verify_outgoing = %t", !g.plainIn, !g.plainOut))
	return n
}

// Each verdict is paired with what the real agent then does: it joins, or it does not.
func TestKeyIsProvedAgainstALivePeer(t *testing.T) {
	t.Parallel()
	a := rig.NewKey(32)
	b := rig.NewKey(16)
	for _, c := range []struct {
		name         string
		theirs, ours encryption
		status       bootstrap.Status
		says         string
		joins        bool
	}{
		{"same key", encryption{key: a}, encryption{key: a}, "ok", "accepts the key", true},
		{"no keys", encryption{}, encryption{}, "ok", "accepts plain text", true},
		{"another key", encryption{key: a}, encryption{key: b}, "fail", "rejects the key", false},
		{
			"another key in our keyring", encryption{key: a}, encryption{ring: []string{b}}, "warn",
			"rejects the key", false,
		},
		{"they have none", encryption{}, encryption{key: a}, "fail", "has none", false},
		{"we have none", encryption{key: a}, encryption{}, "fail", "has no key", false},
		{
			"rotation, we have both", encryption{ring: []string{b, a}}, encryption{ring: []string{a, b}}, "ok",
			"accepts the key", true,
		},
		{
			"rotation, new key not yet primary", encryption{ring: []string{a, b}}, encryption{key: a}, "ok",
			"accepts the key", true,
		},
		{
			"rotation, we lack their primary", encryption{ring: []string{b, a}}, encryption{key: a}, "fail",
			"rotation is under way", false,
		},
		{
			"rotation, they dropped our primary", encryption{key: b}, encryption{ring: []string{a, b}}, "warn",
			"missed a key rotation", false,
		},
		{"first step of a migration", encryption{}, encryption{
			key:      a,
			plainIn:  true,
			plainOut: true,
		}, "ok", "no key yet", true},
		{"they took the first step", encryption{
			key:      a,
			plainIn:  true,
			plainOut: true,
		}, encryption{}, "ok", "accepts plain text", true},
		{"second step of a migration", encryption{
			key:      a,
			plainIn:  true,
			plainOut: true,
		}, encryption{key: a, plainIn: true}, "ok", "accepts the key", true},
		{
			"last step of a migration", encryption{key: a, plainIn: true}, encryption{key: a}, "ok",
			"accepts the key", true,
		},
		{"a step was left out", encryption{
			key:      a,
			plainIn:  true,
			plainOut: true,
		}, encryption{key: a}, "warn", "plain text", false},
		{"another key, their error in plain text", encryption{
			key:      a,
			plainIn:  true,
			plainOut: true,
		}, encryption{key: b}, "fail", "rejects the key", false},
		{"another key, nobody insists", encryption{
			key:      a,
			plainIn:  true,
			plainOut: true,
		}, encryption{key: b, plainIn: true, plainOut: true}, "warn", "rejects the key", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := e2e.NewWorld(t)
			peer := c.theirs.apply(w.Node("peer")).Plain().WaitUp()
			w.Publish(peer)
			n := c.ours.apply(w.Client("worker-1"))
			n.Finds("gossip-key", c.status, c.says, peer.Addr.String())
			if members, err := peer.API().Agent().Members(false); err != nil || len(members) != 1 {
				t.Fatalf("the proof joined something: %d members (%v)", len(members), err)
			}
			if c.status == "fail" {
				n.Run("--streak=1", "--timeout=5s").Exits(78, c.says)
			}
			n.Plain()
			if c.joins {
				n.WaitLog("Synced with")
			} else {
				n.WaitLog("Join cluster failed")
			}
		})
	}
}

func TestOnePeerWithTheWrongKeyStopsNobody(t *testing.T) {
	w := e2e.NewWorld(t)
	key := rig.NewKey(32)
	right := w.Node("right", "-encrypt="+key).Plain()
	wrong := w.Node("wrong", "-encrypt="+rig.NewKey(32)).Plain()
	w.Publish(right.WaitUp(), wrong.WaitUp(), w.Bare("down"))
	n := w.Client("worker-1", "-encrypt="+key)
	for range 10 {
		n.Finds("gossip-key", "ok", "peer "+right.Addr.String())
	}
}
