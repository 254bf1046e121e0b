package cluster

import (
	"io"
	"net/netip"
	"testing"

	"github.com/hashicorp/memberlist"

	"github.com/consul-init/consul-init/keyring"
	"github.com/consul-init/consul-init/test/rig"
)

func newKey() keyring.Key {
	key, _ := keyring.Parse(rig.NewKey(32))
	return key
}

// The end-to-end tests prove the ping against Consul. This holds it to the
// newest memberlist as well, with and without compression.
func TestPingAgainstMemberlist(t *testing.T) {
	const name = "ip-10-0-3-17.eu-central-1.compute.internal"
	ours, other := newKey(), newKey()
	for _, compress := range []bool{true, false} {
		config := memberlist.DefaultLocalConfig()
		config.Name, config.BindAddr, config.BindPort, config.LogOutput = name, "127.0.0.1", 0, io.Discard
		config.SecretKey, config.EnableCompression = ours.Bytes(), compress
		list, err := memberlist.Create(config)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = list.Shutdown() })
		peer := netip.MustParseAddrPort(list.LocalNode().Address())
		for want, keys := range map[KeyMatch][]keyring.Key{Accepted: {ours}, Rejected: {other}, WeHaveNone: nil, PeerLacksFirst: {other, ours}} {
			asker := Asker{Gossip: Gossip{Keys: keys, VerifyIncoming: true, VerifyOutgoing: true}}
			survey := asker.Survey(t.Context(), []netip.AddrPort{peer}, "me", "")
			if len(survey.Proofs) != 1 || survey.Proofs[0] != (KeyProof{peer, want, want == Accepted}) {
				t.Errorf("got %+v, want match %d", survey, want)
			}
		}
		gossip := Gossip{Keys: []keyring.Key{ours}, VerifyOutgoing: true}
		if !gossip.answers(t.Context(), peer, name) || gossip.answers(t.Context(), peer, "another") || list.NumMembers() != 1 {
			t.Error("a ping by name does not tell names apart, or has joined")
		}
	}
}

func FuzzDecodeReply(f *testing.F) {
	f.Add([]byte("\x02\x81\xa5SeqNo\x07"))
	f.Add([]byte("\x09\x81\xa3Buf\xdb\xff\xff\xff\xff"))
	f.Add([]byte("\x0a\x00\x00\x00\x01\x01"))
	f.Add([]byte("HTTP/1.1 400 Bad Request\r\n"))
	keys := []keyring.Key{newKey()}
	f.Fuzz(func(t *testing.T, data []byte) {
		if r, _ := decodeReply(data[:min(len(data), maxReplySize)], keys, 7); r.encrypted && (r.readable || r.ack) {
			t.Fatalf("%q passes for a reply under our key", data)
		}
	})
}
