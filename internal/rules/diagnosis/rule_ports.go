package diagnosis

import (
	"fmt"
	"slices"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// wrongPorts finds join entries that lead to the right host and the wrong port.
func wrongPorts(v view) []Conclusion {
	var conclusions []Conclusion
	for _, a := range v.Agents {
		if a.Settings != nil {
			conclusions = slices.Concat(conclusions, v.wrongLANPorts(a), v.wrongWANPorts(a))
		}
	}
	return conclusions
}

func (v view) wrongLANPorts(a ObservedAgent) []Conclusion {
	// A running agent that has found a server some other way works in spite of the entry.
	knowsOtherServer := slices.ContainsFunc(a.Servers, func(m Member) bool { return m.Alive && m.Addr != a.Addr })
	fatal := v.Stage != Running || !knowsOtherServer

	var conclusions []Conclusion
	for _, wrong := range a.WrongPorts {
		why := fmt.Sprintf("but the agents there are on port %d", wrong.Served)
		if wrong.PortIsImplied() {
			why = "since one with no port gets this agent's own, " + why
		}
		conclusions = append(conclusions, v.blameJoinPort(a, wrong, why, fatal)...)
	}
	return conclusions
}

func (v view) wrongWANPorts(a ObservedAgent) []Conclusion {
	const why = "which is for the LAN pool and not for the WAN"
	config := a.Settings.Config

	var conclusions []Conclusion
	for _, join := range a.Settings.WANJoins {
		if join.Err != nil {
			continue
		}
		answeredAsLAN := slices.ContainsFunc(v.WAN.Peers, func(p WANPeer) bool {
			return p.IsLAN && p.Addr.Port() == join.Peer.Port
		})
		if answeredAsLAN || int(join.Peer.Port) == config.SerfLANPort.V {
			wrong := WrongPort{Join: join, Served: uint16(config.SerfWANPort.V)}
			conclusions = append(conclusions, v.blameJoinPort(a, wrong, why, false)...)
		}
	}
	return conclusions
}

func (v view) blameJoinPort(a ObservedAgent, wrong WrongPort, why string, fatal bool) []Conclusion {
	right := dnswait.Peer{Host: wrong.Peer.Host, Port: wrong.Served}
	f := finding.Warn(finding.PeerPort, fmt.Sprintf("Write it as %v.", right),
		"the join entry %s leads to port %d, %s", wrong.Peer.Host, wrong.Peer.Port, why)
	rewrite := configure("retry_join", right.String(), fmt.Sprintf("write that join entry as %v.", right))
	return v.blame(wrong.Text, []ObservedAgent{a}, nil, f.From(wrong.Source).FatalIf(fatal),
		rewrite.on(a), restart.on(a))
}
