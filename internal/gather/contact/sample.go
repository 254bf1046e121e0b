package contact

import (
	"math/rand/v2"
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/agent"
)

// Sample returns a few of peers at random, so that agents which start together do not all ask the same ones.
func Sample(peers []netip.AddrPort) []netip.AddrPort {
	peers = slices.Clone(peers)
	rand.Shuffle(len(peers), func(i, j int) { peers[i], peers[j] = peers[j], peers[i] })
	return peers[:min(len(peers), agent.MostAsked)]
}
