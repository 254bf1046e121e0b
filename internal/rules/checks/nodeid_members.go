package checks

import (
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/nodeid"
)

// idAmongMembers looks for the agent's ID and name among the members that a peer lists.
func idAmongMembers(s agent.Start) []finding.Finding {
	survey := s.Peers.Survey
	switch {
	case survey == nil || s.AlreadyRunning():
		return nil
	case !survey.List.Known():
		return one(finding.Unchecked("the ID against the members: %v", survey.List.Err))
	}

	var findings []finding.Finding
	if holder := s.Identity.Holder; holder != nil {
		findings = append(findings, heldID(s, *holder).About(holder.Name))
	}
	if namesake := s.InTheWay(); namesake != nil {
		findings = append(findings, heldName(s, *namesake).About(namesake.Name))
	}
	return finding.OrElse(findings, finding.OK("no other member holds this ID or name"))
}

// heldID judges a member that has the agent's ID under another name.
func heldID(s agent.Start, holder agent.ProbedMember) finding.Finding {
	switch holder.Presence {
	case gossip.Absent:
		return finding.Warn(finding.IDTaken,
			"If that is this agent under its former name, run `"+forceLeaveCommand(holder.Name)+"`.",
			"member %s is listed with this agent's ID %s, but does not answer: it is not at %v",
			holder.Name, holder.ID(), holder.Addr)
	case gossip.Unknown:
		return finding.Warn(finding.IDTaken,
			"It may be alive, and only slow or out of reach from here. Find out before you remove it.",
			"member %s is listed with this agent's ID %s, and a ping to %v got no answer in time",
			holder.Name, holder.ID(), holder.Addr)
	}
	return idOfLiveMember(s, holder)
}

// idOfLiveMember is a failure if the agent keeps the ID, and a warning if it takes another.
func idOfLiveMember(s agent.Start, holder agent.ProbedMember) finding.Finding {
	id := s.Identity
	path := nodeid.Path(s.Config.DataDir.V)
	clash := func(hint string) finding.Finding {
		return finding.Warn(finding.IDTaken, hint, "%s has the same ID, %s, as the live member %s at %v",
			s.Config.NodeName.V, holder.ID(), holder.Name, holder.Addr)
	}

	switch {
	case id.Origin == nodeid.OriginConfig:
		const hint = "Give each agent a node_id of its own, or drop the setting."
		return clash(hint).From(s.Config.NodeID.Source).FatalIf(true)
	case id.Origin == nodeid.OriginFile && s.Disk.V.RaftState.V:
		const hint = "A server with raft state cannot change its ID. " +
			"If this one is the clone, move its data directory away."
		return clash(hint).From(path).FatalIf(true)
	case id.Origin == nodeid.OriginFile:
		return clash("Remove the file, or drop --node-id-mode off.").From(path).FatalIf(true)
	case id.Replaces != "":
		hint := "It takes a random ID, and the old one is kept as " + oldIDBackup(s) +
			". Leave the data directory out of disk images."
		return clash(hint).From(path)
	}
	return clash("It takes another ID instead.")
}

// heldName judges a member that has the agent's name, with another address or another ID.
func heldName(s agent.Start, namesake agent.ProbedMember) finding.Finding {
	name := namesake.Name
	// That is no proof, but enough to choose the advice.
	isLikelyFormerSelf := namesake.Presence == gossip.Silent && s.HasDataOf(namesake.Member)
	switch {
	case namesake.Presence == gossip.Present:
		return nameOfLiveMember(s, namesake)
	case namesake.Presence == gossip.Silent && s.Handover != nil:
		return finding.OK("the %s at %v is silent, so its name is handed over once the cluster gives it up",
			name, namesake.Addr)
	case namesake.Presence != gossip.Absent && !isLikelyFormerSelf:
		return finding.Warn(finding.NameHeld,
			"If that is this agent's former self, Consul frees the name in a minute or so. "+
				"If not, give one of them another -node.",
			"the name %s is listed at %v, and there is no proof that it is gone, so that entry is left alone",
			name, namesake.Addr)
	case s.Handover != nil:
		return finding.OK("the former %s at %v is gone, so its name is handed over", name, namesake.Addr)
	case namesake.Addr != s.Network.Member():
		return finding.Warn(finding.NameHeld,
			"Consul takes the new address in a minute or so. With --handover on it takes seconds.",
			"the name %s is still listed at its old address, %v", name, namesake.Addr)
	}
	return finding.Warn(finding.NameHeld,
		"If Consul then logs that the name is reserved, restart with --handover on.",
		"the name %s is still listed with another ID, %s", name, namesake.ID())
}

func nameOfLiveMember(s agent.Start, namesake agent.ProbedMember) finding.Finding {
	consequence := consequenceOfSharedName(s, namesake)
	if s.HasDataOf(namesake.Member) {
		return finding.Warn(finding.NameTaken,
			"Give this one another -node, and leave the data directory out of disk images. "+consequence,
			"the name %s is taken: this host is a clone of the one at %v, which is alive and has the same data directory",
			namesake.Name, namesake.Addr)
	}
	return finding.Warn(finding.NameTaken, "Give one of them another -node. "+consequence,
		"the name %s is taken: it is alive at another address, %v", namesake.Name, namesake.Addr)
}

func consequenceOfSharedName(s agent.Start, namesake agent.ProbedMember) string {
	switch {
	case s.Identity.ID == namesake.ID():
		return "They also share an ID, which this one cannot give up, so they will overwrite each other's services."
	case s.Identity.Replaces != "":
		return "They shared an ID, so this one takes another, and the old one is kept as " + oldIDBackup(s) + "."
	}
	return "Until then Consul refuses this one, and the other is unharmed."
}
