package dnswait

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
)

// Result is what one peer gave in one round.
type Result struct {
	Peer Peer
	// Others has one address for each agent that is not the caller.
	Others []netip.AddrPort
	// Self is set if the caller is among the addresses.
	Self bool
	// Err says why the peer gave neither.
	Err error
}

// TimedOut reports whether the lookup got no reply at all.
func (r Result) TimedOut() bool { return os.IsTimeout(r.Err) }

// WildcardError is the error of a name that resolves only because a search
// domain answers every name.
type WildcardError struct {
	Domain string
	// Addrs are what it gave. Consul will join them all the same.
	Addrs []netip.AddrPort
}

func (e *WildcardError) Error() string {
	return "answered only by a wildcard in the search domain " + e.Domain
}

// Round is one lookup of every peer.
type Round struct {
	Results []Result
	// Others are the distinct other agents of all Results, sorted.
	Others []netip.AddrPort
}

// Resolve looks all peers up at once. isSelf recognises the caller's own
// address, and may be nil.
func Resolve(ctx context.Context, lookup LookupFunc, peers []Peer, isSelf func(netip.AddrPort) bool) Round {
	// More at once would overflow a nameserver's receive buffer.
	const mostAtOnce = 64
	if isSelf == nil {
		isSelf = func(netip.AddrPort) bool { return false }
	}

	round := Round{Results: make([]Result, len(peers))}
	slots := make(chan struct{}, mostAtOnce)
	var wg sync.WaitGroup
	for i, peer := range peers {
		if addr, ok := peer.Literal(); ok {
			round.Results[i] = resultOf(peer, Answer{Addrs: []netip.Addr{addr.Addr()}}, isSelf)
			continue
		}
		slots <- struct{}{}
		wg.Go(func() {
			round.Results[i] = resultOf(peer, lookup(ctx, peer.Host), isSelf)
			<-slots
		})
	}
	wg.Wait()

	for _, result := range round.Results {
		round.Others = append(round.Others, result.Others...)
	}
	round.Others = distinct(round.Others)
	return round
}

// resultOf counts one address family only, since a host with an A and an AAAA
// record is one agent. It takes the larger, or in a tie the one that shows the caller.
func resultOf(peer Peer, answer Answer, isSelf func(netip.AddrPort) bool) Result {
	addrs := slices.Clone(answer.WithPorts)
	for _, addr := range answer.Addrs {
		addrs = append(addrs, netip.AddrPortFrom(addr, peer.Port))
	}

	var v4, v6 []netip.AddrPort
	for _, addr := range addrs {
		if addr.Addr().Is4() {
			v4 = append(v4, addr)
		} else {
			v6 = append(v6, addr)
		}
	}
	v4 = distinct(v4)
	v6 = distinct(v6)

	selfInV6 := slices.ContainsFunc(v6, isSelf)
	result := Result{Peer: peer, Self: selfInV6 || slices.ContainsFunc(v4, isSelf), Err: answer.Err}
	// A wildcard that lists this very agent is taken for the cluster's own record.
	if answer.Wildcard != "" && !result.Self {
		result.Err = &WildcardError{Domain: answer.Wildcard, Addrs: slices.Concat(v4, v6)}
		return result
	}

	agents := v4
	v6WinsTie := len(v6) == len(v4) && selfInV6
	if len(v6) > len(v4) || v6WinsTie {
		agents = v6
	}
	result.Others = slices.DeleteFunc(agents, isSelf)
	return result
}

func distinct(addrs []netip.AddrPort) []netip.AddrPort {
	slices.SortFunc(addrs, netip.AddrPort.Compare)
	return slices.Compact(addrs)
}

// ListsSelf reports whether some peer gave the caller.
func (r Round) ListsSelf() bool {
	return slices.ContainsFunc(r.Results, func(result Result) bool { return result.Self })
}

// String says what the first few peers gave, those that gave no agent first.
func (r Round) String() string {
	const most = 5
	results := slices.Clone(r.Results)
	slices.SortStableFunc(results, func(a, b Result) int { return min(len(a.Others), 1) - min(len(b.Others), 1) })
	var parts []string
	for _, result := range results[:min(len(results), most)] {
		parts = append(parts, result.String())
	}
	if len(results) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(results)-most))
	}
	return strings.Join(parts, "; ")
}

func (r Result) String() string {
	switch {
	case r.Err != nil:
		return fmt.Sprintf("%s: %v", r.Peer.Host, r.Err)
	case len(r.Others) == 0:
		return r.Peer.Host + ": only self"
	case len(r.Others) == 1:
		return r.Peer.Host + ": 1 other agent"
	}
	return fmt.Sprintf("%s: %d other agents", r.Peer.Host, len(r.Others))
}
