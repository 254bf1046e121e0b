package gate

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/test/rig"
)

func TestTheJoinEntriesAreAskedHoweverManyPeersAreRemembered(t *testing.T) {
	var remembered []netip.AddrPort
	for _, name := range strings.Split("bcdefghijk", "") {
		remembered = append(remembered, addrOf(name))
	}
	if order := orderOfAsking([]netip.AddrPort{addrOf("a")}, remembered); order[0] != addrOf("a") {
		t.Errorf("the order is %v", order)
	}
}

// waitingServer stands on a loopback port, as a server at its gate does.
func waitingServer(t *testing.T) netip.AddrPort {
	t.Helper()
	free := frozenServer(t)
	addr := netip.MustParseAddrPort(free.Addr().String())
	free.Close()
	go gossip.Listener{Addr: addr, Datacenter: "dc1", Called: func(netip.Addr) {}}.Listen(t.Context())
	err := rig.Until(time.Minute, func() error {
		_, err := gossip.Client{}.Members(t.Context(), addr)
		if _, waits := errors.AsType[*gossip.WaitingError](err); waits {
			return nil
		}
		return errors.Join(errors.New("not yet"), err)
	})
	if err != nil {
		t.Fatal(err)
	}
	return addr
}

// frozenServer accepts connections, as the kernel of a frozen agent does, and says nothing.
func frozenServer(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

func TestASilentVoterDoesNotHoldBackANeededOne(t *testing.T) {
	answers := waitingServer(t)
	frozen := netip.MustParseAddrPort(frozenServer(t).Addr().String())
	for name, c := range map[string]struct {
		votersHost string
		needed     bool
		heardOut   bool
	}{
		"needed":                       {votersHost: "127.0.0.1", needed: true},
		"spare":                        {votersHost: "127.0.0.1", heardOut: true},
		"needed, beside a strange one": {votersHost: "127.0.0.2", needed: true, heardOut: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := asker{Local: voter.local(), isNeeded: func() bool { return c.needed }}
			a.Disk.V.Raft = []consulapi.RaftServer{{Address: c.votersHost + ":8300", Voter: true}}
			replies := a.askBatch(t.Context(), []netip.AddrPort{answers, frozen}, nil)
			heardOut := slices.ContainsFunc(replies, func(r reply) bool { return r.peer == frozen })
			if heardOut != c.heardOut {
				t.Errorf("the frozen peer was waited for: %v", heardOut)
			}
		})
	}
}
