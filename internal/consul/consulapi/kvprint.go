package consulapi

import (
	"context"
	"fmt"
	"hash/maphash"
	"net/netip"

	"github.com/tinylib/msgp/msgp"

	"github.com/consul-init/consul-init/internal/host/secret"
)

// A server streams its reply, so hanging up bounds what it sends.
const maxKVSize = 16 << 20

// KVPrint stands for one server's own copy of the KV store. It holds no key and no value.
type KVPrint struct {
	// Index is that of the last write or delete.
	Index uint64
	// Entries are the hashes of each key with its value, and the index at which that was written.
	Entries map[uint64]uint64
	// Partial means that ACLs hid some keys. Older servers do not tell.
	Partial bool
}

var hashSeed = maphash.MakeSeed()

// PrintKV sends the token as KnowsToken does.
func (r RPC) PrintKV(ctx context.Context, addr netip.AddrPort, datacenter string, token secret.Text) (kv KVPrint, err error) {
	args := arguments(map[string]string{"Datacenter": datacenter, "Token": token.Reveal()}, "AllowStale")
	err = r.withSession(ctx, addr, protocolTLS, nil, func(s *session) error {
		if err := s.ping(); err != nil {
			return err
		}
		s.allow(maxKVSize, maxKVSize)
		err := s.callWith("KVS.List", args, kv.read)
		if err != nil && s.left.N <= 0 {
			return fmt.Errorf("the KV store is larger than %d MB", maxKVSize>>20)
		}
		return err
	})
	return kv, redactToken(ctx, token, err)
}

func (kv *KVPrint) read(in *msgp.Reader) error {
	kv.Entries = map[uint64]uint64{}
	return readFields(in, func(name string) (err error) {
		switch name {
		case "Entries":
			err = readEach(in, func() error { return kv.readEntry(in) })
		case "Index":
			kv.Index, err = in.ReadUint64()
		case "ResultsFilteredByACLs":
			kv.Partial, err = in.ReadBool()
		default:
			err = in.Skip()
		}
		return err
	})
}

func (kv *KVPrint) readEntry(in *msgp.Reader) error {
	var entry struct{ key, value string }
	var index uint64
	err := readFields(in, func(name string) (err error) {
		switch {
		case name == "Key":
			entry.key, err = in.ReadString()
		case name == "Value" && !in.IsNil():
			entry.value, err = in.ReadString() // Consul's MessagePack has no type for bytes
		case name == "ModifyIndex":
			index, err = in.ReadUint64()
		default:
			err = in.Skip()
		}
		return err
	})
	kv.Entries[maphash.Comparable(hashSeed, entry)] = index
	return err
}
