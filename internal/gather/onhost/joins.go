package onhost

import (
	"fmt"
	"slices"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

// WithPeers returns the facts of an agent that was started with these values of --peer.
func WithPeers(network machine.Network, f agent.Facts, peers []string) (agent.Facts, error) {
	var err error
	f.Request.Peers, f.Request.Programs, err = agent.ParsePeers(peers)
	f.Joins = readLANJoins(network, f)
	return f, err
}

// readLANJoins returns the entries of --peer, and then Consul's own.
func readLANJoins(network machine.Network, f agent.Facts) agent.Joins {
	c := f.Config
	port := c.SerfLANPort.V
	var joins agent.Joins
	for _, program := range f.Request.Programs {
		peer := dnswait.Peer{Host: program.Host, Port: uint16(port)}
		joins = append(joins, agent.Join{Text: program.Host, Source: agent.PeerFlag, Peer: peer})
	}
	for _, text := range f.Request.Peers {
		joins = append(joins, parseJoin(text, agent.PeerFlag, port))
	}
	return append(joins, readJoins(network, slices.Concat(c.RetryJoin, c.StartJoin), port)...)
}

// readJoins expands the go-sockaddr templates among Consul's entries. One may give several addresses.
func readJoins(network machine.Network, entries agentconfig.List, port int) agent.Joins {
	var joins agent.Joins
	for _, entry := range entries {
		texts, err := agentconfig.ExpandTemplate(network, entry.V)
		if err != nil {
			joins = append(joins, agent.Join{Text: entry.V, Source: entry.Source, Err: templateError(err)})
			continue
		}
		for _, text := range texts {
			joins = append(joins, parseJoin(text, entry.Source, port))
		}
	}
	return joins
}

func templateError(err error) error {
	if machine.AsUnknown(err) != nil {
		return agent.ErrJoinUnknown
	}
	return fmt.Errorf("%w: %w", agent.ErrJoinTemplate, err)
}

func parseJoin(text, source string, port int) agent.Join {
	peer, err := dnswait.ParsePeer(text, uint16(port))
	if machine.HasPlaceholder(text) {
		err = agent.ErrJoinUnknown
	}
	return agent.Join{Text: text, Source: source, Peer: peer, Err: err}
}
