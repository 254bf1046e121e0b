package diagnosis

import (
	"cmp"
	"slices"
)

// Row is a server, or an address where one should be. Empty fields are not known.
type Row struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	Version string `json:"version"`
	Gossip  Reach  `json:"gossip"`
	// Raft is leader, voter, non-voter, peer (if votes are not known), unlisted or empty.
	Raft string `json:"raft"`
	// Leader is the one that this server knows, or none.
	Leader    string `json:"leader"`
	LastIndex uint64 `json:"last_index"`
}

// rows lists every address that was asked, except those that answered as clients.
func (v view) rows() []Row {
	agents := where(v.Agents, func(a ObservedAgent) bool { return a.Server || a.Reach != Answers })
	slices.SortFunc(agents, func(a, b ObservedAgent) int {
		return cmp.Or(cmp.Compare(a.name(), b.name()), byName(a, b))
	})
	return each(agents, v.row)
}

func (v view) row(a ObservedAgent) Row {
	row := Row{
		Name:    sanitized(a.Name),
		Address: a.Addr.String(),
		Version: sanitized(a.Version),
		Gossip:  a.Reach,
		Raft:    v.role(a),
	}
	if a.Raft == nil {
		return row
	}

	row.LastIndex = a.Raft.LastIndex
	row.Leader = "none"
	if a.leader().IsValid() {
		row.Leader = v.serverAt(a.leader()).name()
	}
	return row
}

func (v view) role(a ObservedAgent) string {
	listed := slices.Contains(v.peers(), a.RaftAddr)
	switch {
	case a.isEmpty():
		return "empty"
	case a.Raft != nil && a.leader() == a.RaftAddr:
		return "leader"
	case a.Raft != nil && !listed && !slices.Contains(a.Raft.Peers, a.RaftAddr):
		return "unlisted"
	case a.Raft == nil && !listed:
		return ""
	case v.RaftConfig == nil || !listed:
		return "peer"
	case v.isVoter(a.RaftAddr):
		return "voter"
	}
	return "non-voter"
}
