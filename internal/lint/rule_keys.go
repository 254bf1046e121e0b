package lint

import (
	"slices"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/keyring"
)

// federationKeyMismatch finds a server whose gossip key does not fit that of a datacenter which it joins over the WAN.
func federationKeyMismatch(m *member) []finding.Finding {
	if !m.isServer() {
		return nil
	}
	for _, j := range m.wanJoins {
		i := slices.IndexFunc(j.targets, (*member).isServer)
		if i < 0 {
			continue
		}
		peer := j.targets[i]
		if peer.Config.Datacenter.V == m.Config.Datacenter.V || peer.keyIdentity() == "" {
			continue
		}
		if f, found := m.keyMismatchWith(peer); found {
			f.Message = "the datacenters never federate: " + f.Message
			isCertain := m.keyIsCertain() && peer.keyIsCertain()
			return one(m.at(m.placeOf(j.Source, j.Text), f.AtMostWarning().FatalIf(isCertain)))
		}
	}
	return nil
}

// keyMismatchWith has the diagnosis judge the keys of two servers, as if they were one cluster.
func (m *member) keyMismatchWith(peer *member) (finding.Finding, bool) {
	own := m.observed()
	own.Key = m.keyMatchWith(peer)
	pair := diagnosis.Cluster{Stage: diagnosis.Files, Agents: []diagnosis.ObservedAgent{peer.observed(), own}}
	for _, verdict := range diagnosis.Judge(pair) {
		if verdict.Code == finding.KeyMismatch {
			return verdict.Finding, true
		}
	}
	return finding.Finding{}, false
}

func (m *member) keyIsCertain() bool { return !m.hasHiddenSettings() && !m.Key.Configured.Unknown }

// keyIdentity is the same for members that have the same gossip key. It is "hidden" for a key
// that is set but not in the input, "none" for no key, and empty if nothing is known.
func (m *member) keyIdentity() string {
	switch key := m.Key; {
	case key.Configured.Unknown:
		return "hidden"
	case key.Known && len(key.Ring) > 0:
		return key.Ring[0].Base64()
	case key.Known && m.OwnKey.Problem == nil:
		return "none"
	}
	return ""
}

// memberWithUsualKey returns a member with the key that most servers have.
func (c *cluster) memberWithUsualKey() *member {
	servers := map[string]int{"": -1} // a member of whose key nothing is known is the last choice
	for _, m := range c.servers {
		if key := m.keyIdentity(); key != "" {
			servers[key] += max(m.workload.Replicas, 1)
		}
	}
	return slices.MaxFunc(c.members, func(a, b *member) int { return servers[a.keyIdentity()] - servers[b.keyIdentity()] })
}

// keyMatchWith says how m's gossip key fails to match that of usual. It is zero if the two can gossip, or may.
func (m *member) keyMatchWith(usual *member) gossip.KeyMatch {
	own := m.keyIdentity()
	theirs := usual.keyIdentity()
	switch {
	case own == theirs || own == "":
		return 0
	case m.workload == usual.workload && m.launch.Maybe: // two branches of one script do not run together
		return 0
	case own == "none" && usual.requiresEncryption():
		return gossip.PeerHasNone
	case theirs == "none" && m.requiresEncryption():
		return gossip.WeHaveNone
	case len(m.Key.Ring) == 0 || len(usual.Key.Ring) == 0:
		return 0
	}
	if slices.ContainsFunc(m.Key.Ring, func(k keyring.Key) bool { return slices.Contains(usual.Key.Ring, k) }) {
		return 0
	}
	return gossip.Rejected
}

// requiresEncryption is false while a cluster is being moved to encrypted gossip, when both settings are off.
func (m *member) requiresEncryption() bool {
	return m.Config.EncryptVerifyIncoming.V || m.Config.EncryptVerifyOutgoing.V
}
