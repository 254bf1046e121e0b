package consulapi

import (
	"context"
	"fmt"
	"hash/maphash"
	"net/netip"

	"github.com/consul-init/consul-init/internal/consul/msgpack"
	"github.com/consul-init/consul-init/internal/host/secret"
)

// A server streams its reply, so hanging up bounds what it sends.
const maxKVSize = 16 << 20

// KVPrint is a fingerprint of one server's own copy of the KV store. It holds no key and no value.
type KVPrint struct {
	// Index is that of the last write or delete.
	Index uint64
	// Entries maps the hash of each key with its value to the index at which that was written.
	Entries map[uint64]uint64
	// Partial means that ACLs hid some keys. Older servers do not tell.
	Partial bool
}

// hashSeed is random, so fingerprints compare only within one process.
var hashSeed = maphash.MakeSeed()

// PrintKV takes the fingerprint of one server's KV store. It sends the token as KnowsToken does.
func (r RPC) PrintKV(ctx context.Context, addr netip.AddrPort, datacenter string, token secret.Text) (KVPrint, error) {
	var kv KVPrint
	args := arguments(map[string]string{"Datacenter": datacenter, "Token": token.Reveal()}, "AllowStale")
	err := r.withSession(ctx, verifiedServer(addr), func(s *session) error {
		if err := s.ping(); err != nil {
			return err
		}
		s.setLimits(maxKVSize, maxKVSize)
		err := s.callWith("KVS.List", args, kv.read)
		if err != nil && s.budget.N <= 0 {
			return fmt.Errorf("the KV store is larger than %d MB", maxKVSize>>20)
		}
		return err
	})
	return kv, redactToken(ctx, token, err)
}

func (kv *KVPrint) read(in *msgpack.Reader) {
	kv.Entries = map[uint64]uint64{}
	for key := range in.Map() {
		switch string(key) {
		case "Entries":
			if in.SkipNil() {
				continue
			}
			for range in.Array() {
				kv.readEntry(in)
			}
		case "Index":
			kv.Index = in.Uint64()
		case "ResultsFilteredByACLs":
			kv.Partial = in.Bool()
		default:
			in.Skip()
		}
	}
}

func (kv *KVPrint) readEntry(in *msgpack.Reader) {
	var entry struct{ key, value string }
	var modifyIndex uint64
	for key := range in.Map() {
		switch string(key) {
		case "Key":
			entry.key = in.Text()
		case "Value":
			if !in.SkipNil() {
				entry.value = in.Text() // Consul's MessagePack has no type for bytes
			}
		case "ModifyIndex":
			modifyIndex = in.Uint64()
		default:
			in.Skip()
		}
	}
	kv.Entries[maphash.Comparable(hashSeed, entry)] = modifyIndex
}
