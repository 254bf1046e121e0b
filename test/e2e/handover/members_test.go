//go:build linux

package handover

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/keyring"
	"github.com/consul-init/consul-init/test/e2e"
)

// What consul-init logs for a handover, and what a member logs when it refuses a new address.
const handedOver, refusedAddress = "is now marked as left", "Conflicting address"

// movedAndRefusing is Moved, but the old host stays on the network. Its refusals are proof at once.
func movedAndRefusing(n *e2e.Node) *e2e.Node {
	n.T.Helper()
	n.Kill()
	next := n.World.Node(n.Name, n.Args[3:]...)
	e2e.Must(n.T, os.Rename(n.DataDir, next.DataDir))
	return next
}

// waysToMove has both things that an old address can do.
var waysToMove = map[string]func(*e2e.Node) *e2e.Node{"refusing": movedAndRefusing, "silent": (*e2e.Node).Moved}

// memberEntry returns what the agent's memberlist holds for name.
func memberEntry(n *e2e.Node, name string, keys ...keyring.Key) (member gossip.Member, err error) {
	ctx, cancel := context.WithTimeout(n.T.Context(), 5*time.Second)
	defer cancel()
	at := netip.AddrPortFrom(n.Addr, 8301)
	conn, err := n.World.Hub.Dial(ctx, "tcp", at.String())
	if err != nil {
		return member, err
	}
	list, err := gossip.Client{Keys: keys, VerifyOutgoing: true}.MembersOver(ctx, conn, at)
	member, listed := list.Named(name)
	if !listed {
		return member, errors.Join(errors.New("not listed"), err)
	}
	return member, nil
}

func waitListed(n *e2e.Node, name string, state gossip.State, keys ...keyring.Key) {
	n.T.Helper()
	n.World.Until(fmt.Sprintf("%s lists %s in state %d", n.Name, name, state), func() error {
		member, err := memberEntry(n, name, keys...)
		if err == nil && member.State < state {
			return fmt.Errorf("its state is %d", member.State)
		}
		return err
	})
}

// Consul frees a name no sooner than 30 s after its holder was declared dead. So
// where no member refused the new address, the handover did it.
func nobodyRefused(w *e2e.World, members ...*e2e.Node) {
	w.T.Helper()
	for _, n := range members {
		for line := range strings.Lines(n.Output()) {
			if strings.Contains(line, refusedAddress) && !strings.Contains(line, ".dc1") {
				w.T.Errorf("%s refused an address: %s", n.Name, line)
			}
		}
	}
}
