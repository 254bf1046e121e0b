package handover

import (
	"cmp"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/gossip"
)

// BestInformed returns the list with the newest news of the former agent, or the first of equals. Where
// many members have gone together, most gossip is sent to them, and a live one can miss a death for long.
func BestInformed(lists []gossip.List, subject Subject, former gossip.Member) gossip.List {
	// A member that has forgotten the former agent, or knows its running successor, has no news of it.
	entryIn := func(list gossip.List) (gossip.Member, bool) {
		entry, listed := list.Named(former.Name)
		isSuccessor := subject.Runs && entry.Addr == subject.Addr
		return entry, listed && !isSuccessor
	}
	return slices.MaxFunc(lists, func(a, b gossip.List) int {
		inA, aHasNews := entryIn(a)
		inB, bHasNews := entryIn(b)
		switch {
		case aHasNews && bHasNews:
			return cmp.Or(cmp.Compare(inA.Incarnation, inB.Incarnation), cmp.Compare(inA.State, inB.State))
		case aHasNews:
			return 1
		case bHasNews:
			return -1
		}
		return 0
	})
}
