package diagnosis

import "slices"

// safeguard goes before any fix, even one that only waits. It saves the writes that only one server may have.
func (v view) safeguard(fix []Step) []Step {
	if len(fix) == 0 {
		return nil
	}

	differing, _ := v.compareReplicas()
	saves := v.on(differing,
		v.withToken("save its own data, which a restart would lose, and copy the file to a safe place."),
		saveSnapshot("replica", "-stale"))
	copies := v.on(v.endangeredLogs(),
		"keep a copy of the raft data: it is the newest, and the others may overwrite it.", copyRaft)
	copies = without(copies, func(s Step) bool { return slices.ContainsFunc(fix, s.repeats) })
	fix = slices.Concat(saves, copies, fix)

	// Space is freed first, so that a copy does not fill a voter's disk.
	if full := fullDisk(v); len(full) > 0 {
		freeSpace := full[0].fix[0]
		return append([]Step{freeSpace}, without(fix, func(s Step) bool { return s.Text == freeSpace.Text })...)
	}
	return fix
}

func (s Step) repeats(other Step) bool {
	return slices.Equal(s.On, other.On) && slices.Equal(s.Commands, other.Commands)
}

// endangeredLogs returns the servers whose log may be overwritten: with the vote of a server that lost its disk,
// the others can elect an older log. That holds for the newest log while no write can be committed,
// and for the longest while its server is apart from the others.
func (v view) endangeredLogs() []ObservedAgent {
	running := where(v.servers, ObservedAgent.hasRaftStatus)
	following := without(v.votingAgents(), v.isNotFollowing)
	commits := v.leader.IsValid() && len(following) >= quorum(len(v.voters()))

	return where(running, func(a ObservedAgent) bool {
		isNewest := len(v.sides) == 1 && a.Addr == v.sides[0][0].Addr
		if isNewest && !commits {
			return true
		}

		others := where(running, func(other ObservedAgent) bool { return other.Addr != a.Addr })
		isLongest := !slices.ContainsFunc(others, func(other ObservedAgent) bool {
			return other.Raft.LastIndex >= a.Raft.LastIndex
		})
		isApart := slices.ContainsFunc(others, func(other ObservedAgent) bool {
			hasOtherLeader := other.leader().IsValid() && other.leader() != a.leader()
			doesNotListIt := other.Reach == Answers && !other.knows(a)
			return hasOtherLeader || doesNotListIt
		})
		return isLongest && isApart && a.leader() != a.RaftAddr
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
	mayRun := where(missing, func(a ObservedAgent) bool { return a.Reach != Stopped })
	if len(mayRun) > 0 {
		fix = slices.Concat(fix, v.on(mayRun, mendNetwork), stopIfBack)
	}
	return slices.Concat(fix, v.on(missing, "if it has raft data, start the agent."), stopIfBack)
}
