package diagnosis

import "slices"

// replicaSnapshot names the file in which a server saves its own copy of the data.
const replicaSnapshot = "replica"

// saves is the one rule that saves data. It returns what goes before a fix: a copy of each log that
// the fix could cost. A fix that only waits leaves the cluster to itself, and that can cost a log too.
func (v view) saves(fix []action) []action {
	copyLog := do(Copy, "keep a copy of the raft data.", copyRaft)
	if !slices.ContainsFunc(fix, action.putsDataAtStake) {
		return slices.Concat(v.saveReplicas(false), copyLog.on(v.endangeredLogs()...))
	}

	saves := slices.Concat(
		v.saveReplicas(true),
		v.saveSides(),
		copyLog.on(where(v.servers, v.hasLogOfItsOwn)...),
		do(Copy, "if it has raft data, keep a copy of that.", copyRaft).on(unreadServersOf(fix)...))

	if slices.ContainsFunc(fix, func(a action) bool { return a.Kind == AddServers }) {
		const text = "On each server that you are about to start: if it has raft data, keep a copy of that."
		saves = append(saves, do(Copy, text, copyRaft))
	}
	return saves
}

func (a action) putsDataAtStake() bool {
	// A client that is told to join two pools joins their servers too.
	if a.Kind == Choose || a.Kind == Join {
		return true
	}
	onlyClients := len(a.agents) > 0 && !slices.ContainsFunc(a.agents, ObservedAgent.mayBeServer)
	return a.Kind.canCostALog() && !onlyClients
}

// unreadServersOf returns the servers that the fix acts on, and whose logs are not known.
// Even a leader's log may be older than theirs.
func unreadServersOf(fix []action) []ObservedAgent {
	var unread []ObservedAgent
	for _, step := range where(fix, action.putsDataAtStake) {
		for _, a := range step.agents {
			if a.mayBeServer() && !a.hasRaftStatus() && !slices.ContainsFunc(unread, a.is) {
				unread = append(unread, a)
			}
		}
	}
	return sortedByName(unread)
}

// hasLogOfItsOwn is false where a working leader has all that the server has.
func (v view) hasLogOfItsOwn(a ObservedAgent) bool {
	switch {
	case !a.hasData():
		return false
	case slices.ContainsFunc(v.sides[0], a.is):
		return !v.commits() || v.isNotFollowing(a)
	}
	return !v.confirmedLeader(a).IsValid()
}

// saveSides takes a snapshot of each of several clusters. One with no leader cannot give one, and has its logs copied.
func (v view) saveSides() []action {
	if len(v.sides) < 2 {
		return nil
	}

	var savers []ObservedAgent
	for _, side := range v.sides {
		led := where(side, func(a ObservedAgent) bool { return v.confirmedLeader(a).IsValid() })
		if len(led) > 0 {
			savers = append(savers, v.preferSelf(led))
		}
	}
	return do(Snapshot, "save a snapshot, and copy it off the host.", saveSnapshot("split")).withToken().on(savers...)
}

// saveReplicas saves the data that a server has only in memory. The copy that the others agree on is saved on request.
func (v view) saveReplicas(agreedCopyToo bool) []action {
	savers, agreeing := v.compareReplicas()
	if len(savers) > 0 && agreedCopyToo {
		savers = append(savers, v.preferSelf(agreeing))
	}
	const text = "save its own data, which a restart would lose, and copy the file off the host."
	return do(Snapshot, text, saveSnapshot(replicaSnapshot, "-stale")).withToken().on(savers...)
}

// preferSelf picks one of the agents. The local one is best, since its commands have no blanks.
func (v view) preferSelf(agents []ObservedAgent) ObservedAgent {
	return agents[max(0, slices.IndexFunc(agents, v.isSelf))]
}

// endangeredLogs returns the servers whose log may be overwritten: with the vote of a server that lost its disk,
// the others can elect an older log. That holds for the newest log while no write can be committed,
// and for the longest while its server is apart from the others.
func (v view) endangeredLogs() []ObservedAgent {
	running := where(v.servers, ObservedAgent.hasRaftStatus)
	return where(running, func(a ObservedAgent) bool {
		isNewest := len(v.sides) == 1 && a.Addr == v.sides[0][0].Addr
		if isNewest && !v.commits() {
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
