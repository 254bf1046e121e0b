package diagnosis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// otherClusterHint ends the hint of a mismatch. The agent may belong to another cluster,
// which is why a mismatch beside a complete cluster is only a warning.
const otherClusterHint = "If that is another cluster's agent, " +
	"correct the join entry or the DNS record that leads to it instead."

// otherKeys finds agents whose gossip encryption differs. It gives one finding for each way in which it does.
func otherKeys(v view) []Conclusion {
	refusing := where(v.Agents, func(a ObservedAgent) bool { return a.Key != 0 || a.Reach == OtherKey })

	var conclusions []Conclusion
	for _, alike := range connectedGroups(refusing, func(a, b ObservedAgent) bool { return a.Key == b.Key }) {
		conclusions = append(conclusions, v.keyMismatch(alike)...)
	}
	return conclusions
}

func (v view) keyMismatch(refusing []ObservedAgent) []Conclusion {
	sharing := where(v.Agents, func(a ObservedAgent) bool { return a.hasKnownSettings() && a.Key == 0 })
	how, hint := howKeysDiffer(refusing[0].Key)

	wrong, others := refusing, sharing
	message := fmt.Sprintf("%s %s not share the gossip key of %s: %s",
		labels(refusing), byCount(len(refusing), "does", "do"), names(sharing), how)
	switch {
	case v.Stage == Files: // the advice that follows is about agents that run
	case v.ownKeyIsWrong(sharing, refusing):
		wrong, others = sharing, refusing
		message = fmt.Sprintf("this agent, %s, agrees with no peer on the gossip key: peer %s %s",
			v.self.label(), refusing[0].label(), strings.TrimPrefix(how, "it "))
		if !v.self.Settings.Joins.HaveLiteral(refusing[0].Addr) {
			hint = "Either this key is wrong, or a stale DNS record points to another cluster: " +
				"check whose that address is. " + hint
		}
		hint += keyringHint
	default:
		hint += " " + otherClusterHint + keyringHint
	}

	f := finding.Warn(finding.KeyMismatch, fmt.Sprintf(hint, names(wrong)), "%s", message)
	return v.blame("encrypt", wrong, others, f.FatalIf(!v.isComplete()),
		v.warnOfMerge(refusing),
		configure("encrypt", "", "set encrypt, or the key file, to the gossip key of the other servers.").on(wrong...),
		do(Command, "set the stored keys aside, which would beat that setting.", moveKeyrings).on(wrong...),
		restart.on(wrong...))
}

const keyringHint = " A keyring file in serf/ must be replaced too."

// ownKeyIsWrong is true if the local agent is alone with its key, and so more likely at fault than its peers.
func (v view) ownKeyIsWrong(sharing, refusing []ObservedAgent) bool {
	if len(sharing) != 1 || v.isComplete() {
		return false
	}
	// One against one, a server that already runs is taken to be right.
	isRunningServer := v.self.Server && v.Stage == Running
	return len(refusing) > 1 || !isRunningServer
}

// warnOfMerge is for agents that raft does not list: the key may be all that keeps two clusters apart.
func (v view) warnOfMerge(refusing []ObservedAgent) []action {
	isUnlisted := func(a ObservedAgent) bool { return !slices.Contains(v.peers(), a.RaftAddr) }
	if len(v.sides) == 0 || !slices.ContainsFunc(refusing, isUnlisted) {
		return nil
	}
	return warnOfLoss("One key would merge two clusters, and one of them would lose its data. "+
		"Go on only if %s %s in this cluster.",
		names(refusing), byCount(len(refusing), "belongs", "belong"))
}

// howKeysDiffer describes the agent that refuses the local key. The hint has a %s for the agents to change.
func howKeysDiffer(match gossip.KeyMatch) (how, hint string) {
	const givePrimary = "Give %s the cluster's primary key, which `consul keyring -list` shows."
	switch match {
	case gossip.PeerUsesOther:
		return "it holds the key, but speaks with another: a key rotation is under way",
			"List both keys in the key file, or let the rotation finish. " + givePrimary
	case gossip.PeerLacksFirst:
		return "it holds a key of the keyring, but not its primary: one of them missed a key rotation", givePrimary
	case gossip.WeHaveNone:
		return "it encrypts its gossip, and the other side has no key", givePrimary
	case gossip.PeerHasNone:
		return "it has none",
			"Make %s agree with the others. To bring a key in, " +
				"first set encrypt_verify_incoming and encrypt_verify_outgoing to false on every agent."
	case gossip.Accepted:
		return "it holds the key, but one side sends plain text that the other refuses",
			"Turn encrypt_verify_outgoing on everywhere, on %s too, before encrypt_verify_incoming anywhere."
	}
	return "it rejects the key, and has another", givePrimary
}
