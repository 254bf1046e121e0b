package picture

import (
	"slices"
	"strings"
)

// safeguard goes before any fix, even one that only waits. With the vote of a server that
// lost its disk, the others can elect an older log, which overwrites the longest once they meet.
func (v view) safeguard(fix []Step) []Step {
	running := where(v.servers, func(a Agent) bool { return a.Raft != nil })
	for _, a := range running {
		others := where(running, func(other Agent) bool { return other.Addr != a.Addr })
		isLongest := !slices.ContainsFunc(others, func(other Agent) bool { return other.Raft.LastIndex >= a.Raft.LastIndex })
		isApart := slices.ContainsFunc(others, func(other Agent) bool {
			return other.leader().IsValid() && other.leader() != a.leader() || other.Reach == Answers && !other.knows(a)
		})
		isCopied := slices.ContainsFunc(fix, func(s Step) bool {
			return slices.Contains(s.On, a.label()) && strings.HasPrefix(strings.Join(s.Commands, ""), "cp ")
		})
		if len(fix) > 0 && isLongest && isApart && !isCopied && a.leader() != a.RaftAddr {
			return slices.Concat(v.beside(a, "keep a copy of the raft data: it is the newest, and the others may overwrite it.", copyRaft), fix)
		}
	}
	return fix
}
