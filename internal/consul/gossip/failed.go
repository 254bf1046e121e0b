package gossip

import (
	"maps"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/msgpack"
)

// Failed returns the sorted names of the members that neither run nor have left, as `consul members` shows them.
// They come from serf's state, which keeps them for days after the list itself has dropped them.
func (l List) Failed() []string {
	failed := map[string]bool{}
	known := msgpack.FromBytes(l.serfField("StatusLTimes"))
	for name := range known.Map() {
		failed[string(name)] = true
		known.Skip()
	}

	left := msgpack.FromBytes(l.serfField("LeftMembers"))
	for range left.Array() {
		delete(failed, string(left.Bytes()))
	}
	for _, m := range l.Members {
		if m.State != Dead {
			delete(failed, m.Name)
		}
	}
	return slices.Sorted(maps.Keys(failed))
}
