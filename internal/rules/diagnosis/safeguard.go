package diagnosis

import "slices"

// safeguard goes before any fix, even one that only waits. It saves the writes that only one server may have.
func (v view) safeguard(fix []Step) []Step {
	if len(fix) == 0 {
		return nil
	}
	differing, _ := v.compareReplicas()
	saves := v.on(differing, v.withToken("save its own data, which a restart would lose, and copy the file to a safe place."), saveSnapshot("replica", "-stale"))
	copies := v.on(v.endangeredLogs(), "keep a copy of the raft data: it is the newest, and the others may overwrite it.", copyRaft)
	fix = slices.Concat(saves, without(copies, func(s Step) bool { return slices.ContainsFunc(fix, s.repeats) }), fix)
	// A copy must not take a voter's last room.
	if full := fullDisk(v); len(full) > 0 {
		room := full[0].fix[0]
		return append([]Step{room}, without(fix, func(s Step) bool { return s.Text == room.Text })...)
	}
	return fix
}

func (s Step) repeats(other Step) bool {
	return slices.Equal(s.On, other.On) && slices.Equal(s.Commands, other.Commands)
}

// endangeredLogs may be overwritten: with the vote of a server that lost its disk, the others can elect an older log.
// That holds for the newest while no write can be committed, and for the longest while its server is apart.
func (v view) endangeredLogs() []ObservedAgent {
	running := where(v.servers, func(a ObservedAgent) bool { return a.Raft != nil })
	commits := v.leader.IsValid() && len(without(v.votingAgents(), v.isNotFollowing)) >= quorum(len(v.voters()))
	return where(running, func(a ObservedAgent) bool {
		isNewest := len(v.sides) == 1 && a.Addr == v.sides[0][0].Addr
		others := where(running, func(other ObservedAgent) bool { return other.Addr != a.Addr })
		isLongest := !slices.ContainsFunc(others, func(other ObservedAgent) bool { return other.Raft.LastIndex >= a.Raft.LastIndex })
		isApart := slices.ContainsFunc(others, func(other ObservedAgent) bool {
			return other.leader().IsValid() && other.leader() != a.leader() || other.Reach == Answers && !other.knows(a)
		})
		return isNewest && !commits || isLongest && isApart && a.leader() != a.RaftAddr
	})
}

func (v view) copyLogs(holders ...ObservedAgent) []Step {
	return v.on(holders, "keep a copy of the raft data.", copyRaft)
}

// copyAny is for servers that are away. Even a leader's log may be older than theirs.
func (v view) copyAny(away []ObservedAgent) []Step {
	return v.on(away, "if it has raft data, keep a copy of that.", copyRaft)
}

// bringBack is for the servers that a cluster with no leader lacks. Any of them may have the longest log.
// Those that run come first: if their log is overwritten, they go on serving what it had.
func (v view) bringBack(missing []ObservedAgent) []Step {
	if len(missing) == 0 {
		return nil
	}
	stopIfBack := say("If any of them is back, stop here and run doctor again.")
	fix := v.copyAny(missing)
	if mayRun := where(missing, func(a ObservedAgent) bool { return a.Reach != Stopped }); len(mayRun) > 0 {
		fix = slices.Concat(fix, v.on(mayRun, mendNetwork), stopIfBack)
	}
	return slices.Concat(fix, v.on(missing, "if it has raft data, start the agent."), stopIfBack)
}
