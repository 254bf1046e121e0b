package diagnosis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// otherClusterHint is why a mismatch beside a complete cluster is only a warning.
const otherClusterHint = "If that is another cluster's agent, correct the join entry or the DNS record that leads to it instead."

func otherKeys(v view) (conclusions []Conclusion) {
	refusing := where(v.Agents, func(a ObservedAgent) bool { return a.Key != 0 || a.Reach == OtherKey })
	for _, alike := range connectedGroups(refusing, func(a, b ObservedAgent) bool { return a.Key == b.Key }) {
		conclusions = append(conclusions, v.keyMismatch(alike)...)
	}
	return conclusions
}

func (v view) keyMismatch(refusing []ObservedAgent) []Conclusion {
	sharing := where(v.Agents, func(a ObservedAgent) bool { return a.hasKnownSettings() && a.Key == 0 })
	how, cure := howKeysDiffer(refusing[0].Key)
	differing, others, message := refusing, sharing, fmt.Sprintf("%s %s not share the gossip key of %s: %s", labels(refusing), byCount(len(refusing), "does", "do"), names(sharing), how)
	if len(sharing) == 1 && v.Stage != Files && !v.isComplete() && (len(refusing) > 1 || !v.self.Server || v.Stage != Running) {
		differing, others, message = sharing, refusing, fmt.Sprintf("this agent, %s, agrees with no peer on the gossip key: peer %s %s", v.self.label(), refusing[0].label(), strings.TrimPrefix(how, "it "))
		if !v.self.Settings.Joins.HaveLiteral(refusing[0].Addr) {
			cure = "Either this key is wrong, or a stale DNS record points to another cluster: check whose that address is. " + cure
		}
	} else if v.Stage != Files {
		cure += " " + otherClusterHint
	}
	var caution []Step
	if len(v.sides) > 0 && slices.ContainsFunc(refusing, func(a ObservedAgent) bool { return !slices.Contains(v.peers(), a.RaftAddr) }) {
		caution = warnOfLoss("One key would merge two clusters, and one of them would lose its data. Go on only if %s %s in this cluster.", names(refusing), byCount(len(refusing), "belongs", "belong"))
	}
	if v.Stage != Files {
		cure += " A keyring file in serf/ must be replaced too."
	}
	return v.blame("encrypt", differing, others, finding.Warn(finding.KeyMismatch, fmt.Sprintf(cure, names(differing)), "%s", message).FatalIf(!v.isComplete()),
		caution, v.on(differing, "set encrypt, or the key file, to the gossip key of the other servers."),
		v.on(differing, "set the stored keys aside, which would beat that setting.", moveKeyrings),
		v.on(differing, restart))
}

// howKeysDiffer speaks of the agent that refuses. The cure has a place for the agents to change.
func howKeysDiffer(match gossip.KeyMatch) (how, cure string) {
	cure = "Give %s the cluster's primary key, which `consul keyring -list` shows."
	switch match {
	case gossip.PeerUsesOther:
		return "it holds the key, but speaks with another: a key rotation is under way", "List both keys in the key file, or let the rotation finish. " + cure
	case gossip.PeerLacksFirst:
		return "it holds a key of the keyring, but not its primary: one of them missed a key rotation", cure
	case gossip.WeHaveNone:
		return "it encrypts its gossip, and the other side has no key", cure
	case gossip.PeerHasNone:
		return "it has none", "Make %s agree with the others. To bring a key in, first set encrypt_verify_incoming and encrypt_verify_outgoing to false on every agent."
	case gossip.Accepted:
		return "it holds the key, but one side sends plain text that the other refuses", "Turn encrypt_verify_outgoing on everywhere, on %s too, before encrypt_verify_incoming anywhere."
	}
	return "it rejects the key, and has another", cure
}
