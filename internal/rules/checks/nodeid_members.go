package checks

import (
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/nodeid"
)

// idAmongMembers compares the agent with the members that a peer lists.
func idAmongMembers(s agent.Start) (findings []finding.Finding) {
	survey := s.Peers.Survey
	switch {
	case survey == nil || s.AlreadyRunning():
		return nil
	case !survey.List.Known():
		return one(finding.Skip("could not check the ID against the members: %v", survey.List.Err))
	}
	if holder := s.Identity.Holder; holder != nil {
		findings = append(findings, heldID(s, *holder).About(holder.Name))
	}
	if namesake := s.InTheWay(); namesake != nil {
		findings = append(findings, heldName(s, *namesake).About(namesake.Name))
	}
	return finding.OrElse(findings, finding.OK("no other member holds this ID or name"))
}

func heldID(s agent.Start, holder agent.ProbedMember) finding.Finding {
	const code = finding.IDTaken
	switch holder.Presence {
	case gossip.Absent:
		return finding.Warn(code, "If that is this agent under its former name, run `"+forceLeave(holder.Name)+"`.",
			"member %s is listed with this agent's ID %s, but does not answer: it is not at %v", holder.Name, holder.ID(), holder.Addr)
	case gossip.Unknown:
		return finding.Warn(code, "It may be alive, and only slow or out of reach from here. Find out before you remove it.",
			"member %s is listed with this agent's ID %s, and a ping to %v got no answer in time", holder.Name, holder.ID(), holder.Addr)
	}
	clash := func(hint string) finding.Finding {
		return finding.Warn(code, hint, "%s has the same ID, %s, as the live member %s at %v", s.Config.NodeName.V, holder.ID(), holder.Name, holder.Addr)
	}
	dir := s.Config.DataDir.V
	switch id := s.Identity; {
	case id.Origin == nodeid.OriginConfig:
		return clash("Give each agent a node_id of its own, or drop the setting.").From(s.Config.NodeID.Source).FatalIf(true)
	case id.Origin == nodeid.OriginFile && s.Disk.V.RaftState.V:
		return clash("A server with raft state cannot change its ID. If this one is the clone, move its data directory away.").
			From(nodeid.Path(dir)).FatalIf(true)
	case id.Origin == nodeid.OriginFile:
		return clash("Remove the file, or drop --node-id-mode off.").From(nodeid.Path(dir)).FatalIf(true)
	case id.Replaces != "":
		return clash("It takes a random ID, and the old one is kept as " + nodeid.BackupPath(dir, id.Replaces) +
			". Leave the data directory out of disk images.").From(nodeid.Path(dir))
	}
	return clash("It takes another ID instead.")
}

func heldName(s agent.Start, namesake agent.ProbedMember) finding.Finding {
	name := namesake.Name
	switch {
	case namesake.Presence == gossip.Present && s.HasDataOf(namesake.Member):
		return finding.Warn(finding.NameTaken, "Give this one another -node, and leave the data directory out of disk images. "+besideLiveNamesake(s, namesake),
			"the name %s is taken: this host is a clone of the one at %v, which is alive and has the same data directory", name, namesake.Addr)
	case namesake.Presence == gossip.Present:
		return finding.Warn(finding.NameTaken, "Give one of them another -node. "+besideLiveNamesake(s, namesake),
			"the name %s is taken: it is alive at another address, %v", name, namesake.Addr)
	case namesake.Presence == gossip.Silent && s.Handover != nil:
		return finding.OK("the %s at %v is silent, so its name is handed over once the cluster gives it up", name, namesake.Addr)
	case namesake.Presence != gossip.Absent:
		return finding.Warn(finding.NameHeld, "If that is this agent's former self, Consul frees the name in a minute or so. If not, give one of them another -node.",
			"the name %s is listed at %v, and there is no proof that it is gone, so that entry is left alone", name, namesake.Addr)
	case s.Handover != nil:
		return finding.OK("the former %s at %v is gone, so its name is handed over", name, namesake.Addr)
	case namesake.Addr != s.Network.Member():
		return finding.Warn(finding.NameHeld, "Consul takes the new address in a minute or so. With --handover on it takes seconds.",
			"the name %s is still listed at its old address, %v", name, namesake.Addr)
	}
	return finding.Warn(finding.NameHeld, "If Consul then logs that the name is reserved, restart with --handover on.",
		"the name %s is still listed with another ID, %s", name, namesake.ID())
}

func besideLiveNamesake(s agent.Start, namesake agent.ProbedMember) string {
	switch id := s.Identity; {
	case id.ID == namesake.ID():
		return "They also share an ID, which this one cannot give up, so they will overwrite each other's services."
	case id.Replaces != "":
		return "They shared an ID, so this one takes another, and the old one is kept as " + nodeid.BackupPath(s.Config.DataDir.V, id.Replaces) + "."
	}
	return "Until then Consul refuses this one, and the other is unharmed."
}
