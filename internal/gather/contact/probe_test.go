package contact

import (
	"io"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/liveness"
	"github.com/consul-init/consul-init/keyring"
	"github.com/consul-init/consul-init/test/rig"
)

func newKey(t *testing.T) keyring.Key {
	t.Helper()
	key, err := keyring.Parse(rig.NewKey(32))
	must(t, err)
	return key
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newMember never probes or gossips by itself, so it goes on listing a member that has stopped.
func newMember(t *testing.T, name string, key keyring.Key) (*memberlist.Memberlist, netip.AddrPort) {
	t.Helper()
	config := memberlist.DefaultLANConfig()
	config.Name = name
	config.BindAddr = "127.0.0.1"
	config.BindPort = 0
	config.LogOutput = io.Discard
	config.SecretKey = key.Bytes()
	config.ProbeInterval = time.Hour
	config.GossipInterval = 0
	config.ProbeTimeout = 100 * time.Millisecond // so that a busy machine does not make its report overdue
	member, err := memberlist.Create(config)
	must(t, err)
	t.Cleanup(func() { _ = member.Shutdown() })
	return member, netip.MustParseAddrPort(member.LocalNode().Address())
}

func TestProbe(t *testing.T) {
	key := newKey(t)
	client := gossip.Client{Keys: []keyring.Key{key}, VerifyIncoming: true, VerifyOutgoing: true}
	stays, relay := newMember(t, "stays", key)
	goes, old := newMember(t, "goes", key)
	_, otherKey := newMember(t, "locked", newKey(t))
	_, err := stays.Join([]string{old.String()})
	must(t, err)
	list, err := client.Members(t.Context(), relay)
	must(t, err)
	entry, _ := list.Named("GOES")

	if got := Probe(t.Context(), client, list, entry, liveness.Known{Vacant: true}); got != gossip.Present {
		t.Fatalf("a live member is %v", got)
	}

	must(t, goes.Shutdown())
	frozen, err := net.Listen("tcp", old.String())
	must(t, err)
	queue, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(old))
	must(t, err)
	if got := Probe(t.Context(), client, list, entry, liveness.Known{}); got != gossip.Unknown {
		t.Errorf("a member that accepts and says nothing is %v", got)
	}
	// When it wakes, each ack to us would use up one of the four sendings of its denial.
	// And pings to a host that has gone would fill the relay's buffer.
	if ours, relayed := countPackets(queue, relay); ours != 1 || relayed != 1 {
		t.Errorf("%d of our own pings, and %d of the relay's, wait for a silent member", ours, relayed)
	}

	frozen.Close()
	queue.Close()
	if got := Probe(t.Context(), client, gossip.List{From: otherKey}, entry, liveness.Known{}); got != gossip.Unknown {
		t.Errorf("with no relay a member is %v", got)
	}
	if got := Probe(t.Context(), client, list, entry, liveness.Known{}); got != gossip.Absent {
		t.Errorf("a stopped member is %v", got)
	}
}

func countPackets(queue *net.UDPConn, member netip.AddrPort) (fromOthers, fromMember int) {
	buffer := make([]byte, 64<<10)
	for {
		_ = queue.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
		_, from, err := queue.ReadFromUDPAddrPort(buffer)
		switch {
		case err != nil:
			return fromOthers, fromMember
		case from.Port() == member.Port():
			fromMember++
		default:
			fromOthers++
		}
	}
}
