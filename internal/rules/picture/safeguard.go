package picture

import "slices"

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
		copies := v.beside(a, "keep a copy of the raft data: it is the newest, and the others may overwrite it.", copyRaft)
		isCopied := slices.ContainsFunc(fix, func(s Step) bool {
			return slices.Equal(s.On, copies[0].On) && slices.Equal(s.Commands, copies[0].Commands)
		})
		if len(fix) > 0 && isLongest && isApart && !isCopied && a.leader() != a.RaftAddr {
			return slices.Concat(copies, fix)
		}
	}
	return fix
}

// copyNewest is nothing if no server that answers has data.
func (v view) copyNewest() []Step {
	if len(v.sides) == 0 {
		return nil
	}
	return v.beside(v.sides[0][0], "keep a copy of the raft data, since an empty server may vote for an older log.", copyRaft)
}

// bringBack is for the servers that a cluster with no leader lacks. Any of them may have the longest log.
// Those that run come first: if their log is overwritten, they go on serving what it had.
func (v view) bringBack(missing []Agent) []Step {
	if len(missing) == 0 {
		return nil
	}
	stopIfBack := say("If any of them is back, stop here and run doctor again.")
	fix := v.on(missing, "if it has raft data, keep a copy of that.", copyRaft)
	if mayRun := where(missing, func(a Agent) bool { return a.Reach != Stopped }); len(mayRun) > 0 {
		fix = slices.Concat(fix, v.on(mayRun, mendNetwork), stopIfBack)
	}
	return slices.Concat(fix, v.on(missing, "if it has raft data, start the agent."), stopIfBack)
}
