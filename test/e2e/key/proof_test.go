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
		{
			name:   "same key",
			theirs: encryption{key: a},
			ours:   encryption{key: a},
			status: "ok",
			says:   "accepts the key",
			joins:  true,
		},
		{
			name:   "no keys",
			theirs: encryption{},
			ours:   encryption{},
			status: "ok",
			says:   "accepts plain text",
			joins:  true,
		},
		{
			name:   "another key",
			theirs: encryption{key: a},
			ours:   encryption{key: b},
			status: "fail",
			says:   "rejects the key",
			joins:  false,
		},
		{
			name:   "another key in our keyring",
			theirs: encryption{key: a},
			ours:   encryption{ring: []string{b}},
			status: "warn",
			says:   "rejects the key",
			joins:  false,
		},
		{
			name:   "they have none",
			theirs: encryption{},
			ours:   encryption{key: a},
			status: "fail",
			says:   "has none",
			joins:  false,
		},
		{
			name:   "we have none",
			theirs: encryption{key: a},
			ours:   encryption{},
			status: "fail",
			says:   "has no key",
			joins:  false,
		},
		{
			name:   "rotation, we have both",
			theirs: encryption{ring: []string{b, a}},
			ours:   encryption{ring: []string{a, b}},
			status: "ok",
			says:   "accepts the key",
			joins:  true,
		},
		{
			name:   "rotation, new key not yet primary",
			theirs: encryption{ring: []string{a, b}},
			ours:   encryption{key: a},
			status: "ok",
			says:   "accepts the key",
			joins:  true,
		},
		{
			name:   "rotation, we lack their primary",
			theirs: encryption{ring: []string{b, a}},
			ours:   encryption{key: a},
			status: "fail",
			says:   "rotation is under way",
			joins:  false,
		},
		{
			name:   "rotation, they dropped our primary",
			theirs: encryption{key: b},
			ours:   encryption{ring: []string{a, b}},
			status: "warn",
			says:   "missed a key rotation",
			joins:  false,
		},
		{
			name:   "first step of a migration",
			theirs: encryption{},
			ours:   encryption{key: a, plainIn: true, plainOut: true},
			status: "ok",
			says:   "no key yet",
			joins:  true,
		},
		{
			name:   "they took the first step",
			theirs: encryption{key: a, plainIn: true, plainOut: true},
			ours:   encryption{},
			status: "ok",
			says:   "accepts plain text",
			joins:  true,
		},
		{
			name:   "second step of a migration",
			theirs: encryption{key: a, plainIn: true, plainOut: true},
			ours:   encryption{key: a, plainIn: true},
			status: "ok",
			says:   "accepts the key",
			joins:  true,
		},
		{
			name:   "last step of a migration",
			theirs: encryption{key: a, plainIn: true},
			ours:   encryption{key: a},
			status: "ok",
			says:   "accepts the key",
			joins:  true,
		},
		{
			name:   "a step was left out",
			theirs: encryption{key: a, plainIn: true, plainOut: true},
			ours:   encryption{key: a},
			status: "warn",
			says:   "plain text",
			joins:  false,
		},
		{
			name:   "another key, their error in plain text",
			theirs: encryption{key: a, plainIn: true, plainOut: true},
			ours:   encryption{key: b},
			status: "fail",
			says:   "rejects the key",
			joins:  false,
		},
		{
			name:   "another key, nobody insists",
			theirs: encryption{key: a, plainIn: true, plainOut: true},
			ours:   encryption{key: b, plainIn: true, plainOut: true},
			status: "warn",
			says:   "rejects the key",
			joins:  true,
		},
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
