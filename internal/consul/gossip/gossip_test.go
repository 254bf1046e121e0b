package gossip

import (
	"bytes"
	"compress/lzw"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/memberlist"
	"github.com/tinylib/msgp/msgp"

	"github.com/consul-init/consul-init/keyring"
	"github.com/consul-init/consul-init/test/rig"
)

func newKey() keyring.Key {
	key, _ := keyring.Parse(rig.NewKey(32))
	return key
}

func speaking(keys ...keyring.Key) Client {
	return Client{Keys: keys, VerifyIncoming: true, VerifyOutgoing: true}
}

// tagged gives a member the tags of a Consul agent.
type tagged struct {
	memberlist.Delegate
	meta []byte
}

func (t tagged) NodeMeta(int) []byte           { return t.meta }
func (tagged) LocalState(bool) []byte          { return []byte("serf") }
func (tagged) MergeRemoteState([]byte, bool)   {}
func (tagged) GetBroadcasts(int, int) [][]byte { return nil }

// The end-to-end tests prove this package against Consul. These hold it to the newest memberlist as well.
func newPeer(t *testing.T, name string, key keyring.Key, compress bool, tags ...string) (*memberlist.Memberlist, netip.AddrPort) {
	t.Helper()
	config := memberlist.DefaultLANConfig()
	config.Name = name
	config.BindAddr = "127.0.0.1"
	config.BindPort = 0
	config.LogOutput = io.Discard
	config.SecretKey = key.Bytes()
	config.EnableCompression = compress
	config.ProbeInterval = time.Hour
	config.Delegate = tagged{meta: Member{}.WithTags(tags...).meta}
	list, err := memberlist.Create(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = list.Shutdown() })
	return list, netip.MustParseAddrPort(list.LocalNode().Address())
}

func TestQuestionsJoinNothing(t *testing.T) {
	const name = "ip-10-0-3-17.eu-central-1.compute.internal"
	ours := newKey()
	other := newKey()
	keyrings := map[KeyMatch][]keyring.Key{
		Accepted:       {ours},
		Rejected:       {other},
		WeHaveNone:     nil,
		PeerLacksFirst: {other, ours},
	}
	for _, compress := range []bool{true, false} {
		peer, addr := newPeer(t, name, ours, compress, "dc", "dc1", "role", "consul", "port", "8300")
		for want, keys := range keyrings {
			proof, err := speaking(keys...).ProveKey(t.Context(), addr)
			if proof != (KeyProof{Peer: addr, Match: want, CanTalk: want == Accepted}) {
				t.Errorf("got %+v (%v), want match %d", proof, err, want)
			}
			if _, err := speaking(keys...).Members(t.Context(), addr); (err == nil) != (want == Accepted) {
				t.Errorf("with match %d the pull gives %v", want, err)
			}
		}
		if i, known := speaking(other, ours).KeyInUse(t.Context(), addr); i != 1 || !known {
			t.Errorf("the key in use is %d (%v)", i, known)
		}
		c := speaking(ours)
		list, _ := c.Members(t.Context(), addr)
		if len(list.Servers()) != 1 || list.Datacenter() != "dc1" || list.Members[0].Name != name || list.Members[0].Addr != addr {
			t.Errorf("the list is %+v", list)
		}
		brief, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		got := []Presence{
			c.PingUDP(brief, addr, "another"),
			c.PingUDP(t.Context(), addr, name),
			c.Ping(t.Context(), addr, name),
			c.Ping(t.Context(), addr, "another"),
		}
		cancel()
		if !slices.Equal(got, []Presence{Unknown, Present, Present, Absent}) || peer.NumMembers() != 1 {
			t.Errorf("the pings give %v, with %d members", got, peer.NumMembers())
		}
	}
}

func TestIntroduceAndHandover(t *testing.T) {
	key := newKey()
	c := speaking(key)
	members := func(addr netip.AddrPort) List {
		list, err := c.Members(t.Context(), addr)
		if err != nil {
			t.Fatal(err)
		}
		return list
	}
	stays, at := newPeer(t, "stays", key, true, "dc", "dc1", "id", "a")
	goes, old := newPeer(t, "goes", key, true, "dc", "dc1", "id", "b")
	_, otherDC := newPeer(t, "far", key, true, "dc", "dc2", "id", "c")
	_, sameID := newPeer(t, "twin", key, true, "dc", "dc1", "id", "A")
	for _, unfit := range []netip.AddrPort{otherDC, sameID} {
		if err := c.Introduce(t.Context(), members(at), members(unfit)); err == nil || stays.NumMembers() != 1 {
			t.Errorf("an unfit peer gives %v", err)
		}
	}
	if err := c.Introduce(t.Context(), members(at), members(old)); err != nil {
		t.Fatal(err)
	}
	onePool := func() error {
		if stays.NumMembers() != 2 || goes.NumMembers() != 2 {
			return errors.New("they are not one pool of two")
		}
		return nil
	}
	if err := rig.Until(time.Minute, onePool); err != nil {
		t.Fatal(err)
	}

	list := members(at)
	entry, _ := list.Named("GOES")
	_ = goes.Shutdown()

	outdated := entry
	outdated.Incarnation--
	if err := c.Handover(t.Context(), LAN, at, outdated); !errors.Is(err, errSignOfLife) || stays.NumMembers() != 2 {
		t.Errorf("an entry that has changed gives %v", err)
	}
	err := c.Handover(t.Context(), LAN, at, entry)
	if after, _ := members(at).Named("goes"); err != nil || after.State != Left {
		t.Errorf("the entry is %+v (%v)", after, err)
	}
}

// A member that is taken for dead denies that, and the leader may hear it first.
func TestAHandoverBelievesADenialThatOnlyTheWitnessHasHeard(t *testing.T) {
	key := newKey()
	c := speaking(key)
	entryAt := func(addr netip.AddrPort, isAsWanted func(Member) bool) (entry Member) {
		t.Helper()
		err := rig.Until(time.Minute, func() error {
			list, err := c.Members(t.Context(), addr)
			entry, _ = list.Named("lives")
			if err != nil || !isAsWanted(entry) {
				return fmt.Errorf("the entry is %+v (%w)", entry, err)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		return entry
	}
	alive := func(m Member) message {
		return newMessage(typeAlive, 6).raw("Node", []byte(m.Name)).memberFields(m)
	}
	lives, own := newPeer(t, "lives", key, true, "role", "node")
	entry := entryAt(own, Member.Running)
	_ = lives.Shutdown() // the test says what each of the others has heard from it
	denial := entry
	denial.Incarnation++

	_, via := newPeer(t, "via", key, true)
	_, witness := newPeer(t, "witness", key, true)
	dead := newMessage(typeDead, 3).number("Incarnation", entry.Incarnation).raw("Node", []byte("lives")).raw("From", []byte("via"))
	c.tell(t.Context(), []Member{{Name: "via", Addr: via}}, compound(alive(entry), dead))
	c.tell(t.Context(), []Member{{Name: "witness", Addr: witness}}, alive(denial))
	entryAt(witness, Member.Running)
	gone := entryAt(via, func(m Member) bool { return m.State == Dead })

	if err := c.Handover(t.Context(), LAN, via, gone, witness); !errors.Is(err, errSignOfLife) {
		t.Errorf("got %v", err)
	}
}

func TestAListenerIsNoMember(t *testing.T) {
	key := newKey()
	member, addr := newPeer(t, "former", key, true)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(member.Shutdown())
	calls := make(chan netip.Addr, 100)
	listener := Listener{
		Client:     speaking(key),
		Addr:       addr,
		Name:       "us",
		Datacenter: "dc7",
		Called:     func(ip netip.Addr) { calls <- ip },
	}
	ended := make(chan struct{})
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		defer close(ended)
		listener.Listen(ctx)
	}()
	must(rig.Until(time.Minute, func() error {
		_, err := speaking(key).Members(ctx, addr)
		if waiting, is := errors.AsType[*WaitingError](err); is && waiting.Datacenter == "dc7" {
			return nil
		}
		return fmt.Errorf("the pull gives %w", err)
	}))
	<-calls
	if _, err := speaking(newKey()).Members(ctx, addr); !errors.Is(err, errHungUp) {
		t.Errorf("with another key the pull gives %v", err)
	}
	brief, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	if speaking(key).PingUDP(brief, addr, "another") != Unknown || len(calls) > 0 {
		t.Error("a stranger, or a ping for another name, counts as a call")
	}
	joiner, _ := newPeer(t, "joiner", key, true)
	if joined, _ := joiner.Join([]string{addr.String()}); joined != 0 || <-calls != addr.Addr() {
		t.Error("a join succeeds, or is not heard")
	}
	go speaking(key).PingUDP(ctx, addr, "us")
	<-calls
	stop()
	<-ended
	freed, err := net.Listen("tcp", addr.String())
	must(err)
	freed.Close()
}

func listOf(count int) message {
	var list List
	for i := range count {
		m := Member{Name: fmt.Sprint("m", i), rawAddr: []byte{10, 0, 0, 1}, versions: make([]byte, 6)}
		list.Members = append(list.Members, m.WithTags("dc", "dc1"))
	}
	list.serfState = []byte("serf")
	return encodeList(list, false)
}

func compressed(data []byte) message {
	var packed bytes.Buffer
	w := lzw.NewWriter(&packed, lzw.LSB, 8)
	_, _ = w.Write(data)
	w.Close()
	return newMessage(typeCompressed, 1).raw("Buf", packed.Bytes())
}

func TestOnlyAWholeListIsAList(t *testing.T) {
	serve := func(reply []byte) (List, error) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		go func() {
			if conn, err := listener.Accept(); err == nil {
				_, _ = conn.Read(make([]byte, 1024))
				_, _ = conn.Write(reply)
				conn.Close()
			}
		}()
		return Client{}.Members(t.Context(), netip.MustParseAddrPort(listener.Addr().String()))
	}
	if list, err := serve(compressed(listOf(20_000))); len(list.Members) != 20_000 {
		t.Errorf("a large list gives %d members (%v)", len(list.Members), err)
	}
	whole := listOf(2)
	bad := map[string][]byte{
		"HTTP":                      []byte("HTTP/1.1 400 Bad Request\r\n\r\n"),
		"oversized":                 append(slices.Clone(whole), make([]byte, maxListSize)...),
		"oversized once inflated":   compressed(append(slices.Clone(whole), make([]byte, maxListSize)...)),
		"more members than allowed": newMessage(typePushPull, 1).number("Nodes", maxMembers+1),
		"trailing bytes":            append(slices.Clone(whole), 0),
	}
	for length := range len(whole) {
		bad[fmt.Sprint("cut at ", length)] = whole[:length]
	}
	for name, reply := range bad {
		if list, err := serve(reply); err == nil || len(list.Members) > 0 {
			t.Errorf("%s gives %d members and %v", name, len(list.Members), err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range [][]byte{
		listOf(2),
		encodeList(List{serfState: []byte(markerPrefix + "dc1")}, false),
		compressed(listOf(2)),
		compound(newMessage(typeAck, 1).number("SeqNo", 7), Client{}.pingMessage(1, "a")),
		[]byte("\x09\x81\xa3Buf\xdb\xff\xff\xff\xff"),
		[]byte("\x0a\x00\x00\x00\x01\x01"),
		[]byte("HTTP/1.1 400 Bad Request\r\n"),
	} {
		f.Add(seed)
	}
	keys := []keyring.Key{newKey()}
	f.Fuzz(func(t *testing.T, data []byte) {
		Client{}.decodePacket(data)
		if len(speaking(keys...).decodePacket(data)) > 0 {
			t.Fatalf("%q passes for a packet under our key", data)
		}
		frame, err := decodeFrame(data, keys, 1<<16)
		if frame.key != nil {
			t.Fatalf("%q passes for a reply under our key", data)
		}
		if err != nil || frame.encrypted {
			return
		}
		_, _ = decodePingReply(frame, 7)
		list, err := decodeList(frame.body)
		if err != nil {
			return
		}
		again, err := decodeList(encodeList(list, false))
		if err != nil || !slices.EqualFunc(list.Members, again.Members, func(a, b Member) bool {
			return a.Name == b.Name && a.Addr == b.Addr && a.State == b.State && a.ID() == b.ID()
		}) {
			t.Fatalf("%q does not survive being passed on (%v)", data, err)
		}
	})
}

func FuzzEvents(f *testing.F) {
	event := message{}.record(2).raw("Name", []byte(stoppingEvent)).raw("Payload", []byte("server-0"))
	withEvents := func(head, only message) message {
		head = msgp.AppendString(head, "Events")
		head = msgp.AppendArrayHeader(head, 1)
		return append(head, only...)
	}
	slot := withEvents(message{}.record(2).number("LTime", 7), event)
	state := []byte(withEvents(message{2}.record(2).number("EventLTime", 8), slot))
	if list := (List{serfState: state}); list.Stopping()["server-0"] != 7 || list.EventClock() != 8 {
		f.Fatalf("the seed reads as %v at %d", list.Stopping(), list.EventClock())
	}
	f.Add(state)
	f.Add([]byte("\x02\x81\xa6Events\xdd\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, state []byte) {
		list := List{serfState: state}
		list.LastElected()
		list.EventClock()
		for name := range list.Stopping() {
			if !strings.Contains(string(state), name) {
				t.Errorf("%q is not in %q", name, state)
			}
		}
		if role := (Member{meta: state}).withoutTag("role").Tag("role"); role != "" {
			t.Errorf("%q keeps the role %q", state, role)
		}
	})
}
