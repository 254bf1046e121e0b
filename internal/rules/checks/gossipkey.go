package checks

import (
	"slices"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/keyring"
)

// encryption judges what the user has asked of consul-init. Going on without it
// would start the agent in plain text, so no flag skips these failures.
func encryption(l agent.Local) []finding.Finding {
	key := l.Key
	switch {
	case l.AsksForHelp:
		return nil
	case l.Request.RequireEncryption && l.Skips(agent.CheckGossipKey) && key.Known && len(key.Ring) == 0 && l.OwnKey.Source == "":
		return one(noKey(l))
	}
	return ownKey(l)
}

func ownKey(l agent.Local) []finding.Finding {
	own, theirs := l.OwnKey, l.Config.Encrypt
	// Beside a keyring file, which Consul prefers, nothing is lost.
	matters, insisted := !l.Key.FromKeyring, !l.Skips(agent.CheckGossipKey)
	switch {
	case own.Problem != nil:
		return one(badKey(own).FatalIf(matters && (insisted || !theirs.V.IsSet())))
	case !own.Usable() || theirs.Unknown:
	case theirs.IsSet() && (!l.Key.Configured.Usable() || !slices.Contains(own.Keys, l.Key.Configured.Keys[0])):
		what := "another key"
		if !theirs.V.IsSet() {
			what = "an empty key, so gossip would be in plain text"
		} else if !l.Key.Configured.Usable() {
			what = "an encrypt setting that holds no key"
		}
		return one(finding.Warn(finding.KeyOverridden, "Remove that encrypt setting, or give the key only there.",
			"the key from %s is overridden by %s", own.Source, what).From(theirs.Source).FatalIf(matters && (insisted || !theirs.V.IsSet())))
	case l.Config.DisableKeyringFile.V && l.Out.IsDefault && l.Config.DataDir.V != "":
		return one(finding.Fail(finding.KeyOnDataVolume, "Give --out a path on another volume, such as one in memory. If an earlier start wrote that file, remove it.",
			"disable_keyring_file keeps the key off the data volume, but the generated config %s would put it there", l.Out.Path).From(own.Source))
	}
	return nil
}

func badKey(k agent.GivenKey) finding.Finding {
	return finding.Warn(finding.KeyInvalid, k.Problem.Fix, "%s", k.Problem.Cause).From(k.Source)
}

// gossipKey validates the key that Consul will really use.
func gossipKey(l agent.Local) (findings []finding.Finding) {
	key, configured := l.Key, l.Key.Configured
	if l.Config.Encrypt.IsSet() && configured.Problem != nil {
		// Consul decodes the setting first, and needs it for a server's missing WAN keyring.
		ignored := key.FromKeyring && configured.Problem.Decodes && !l.Disk.V.LacksWANKeyring
		findings = append(findings, badKey(configured).FatalIf(!ignored))
	}
	switch {
	case key.FromKeyring:
		return append(findings, keyringInUse(key))
	case !l.Disk.V.Keyring.Known():
		return finding.OrElse(findings, finding.Skip("could not check: the keyring file is unreadable"))
	case configured.Problem != nil, l.OwnKey.Source != "" && l.Config.Encrypt.IsSet() && !configured.Usable():
		return findings
	case configured.Unknown:
		return one(onlyItsHostKnows("the key", configured.Source))
	case !configured.Usable():
		return one(noKey(l))
	case key.Ring[0].EncodedTwice():
		return one(finding.Warn(finding.KeyEncodedTwice, "Unless the whole cluster has it so, put the key under stringData in the Secret, not data.",
			"the key (%v) is itself base64 of a valid key, so it was probably encoded twice", key.Ring[0]).From(key.Source))
	case key.ChoosesKey():
		return one(finding.OK("%v, first of %d listed", key.Ring[0], len(key.Ring)).From(key.Source))
	}
	return one(finding.OK("%v", key.Ring[0]).From(key.Source))
}

func keyringInUse(key agent.Key) finding.Finding {
	configured := key.Configured
	if configured.Usable() && !slices.ContainsFunc(key.Ring, func(k keyring.Key) bool { return slices.Contains(configured.Keys, k) }) {
		return finding.Warn(finding.KeyNotInKeyring, "After a key rotation, update the configured key. To change the key in use, "+
			"rotate it with `consul keyring`, or stop the agent and remove serf/*.keyring.",
			"Consul will use the keyring (%v), not the key from %s (%v)", key.Ring[0], configured.Source, configured.Keys[0]).From(key.Source)
	}
	return finding.OK("%v, first of %d in the keyring", key.Ring[0], len(key.Ring)).From(key.Source)
}

func noKey(l agent.Local) finding.Finding {
	const giveOne = "Give the cluster's key with --gossip-key-file, " + agent.KeyVariable + " or -encrypt."
	emptySource := l.Config.Encrypt.Source
	if emptySource == "" && l.Request.GossipKey != nil {
		emptySource = agent.KeyVariable
	}
	switch {
	case l.Key.SuppliedBy != "":
		return finding.OK("%s will supply the key", l.Key.SuppliedBy).From(l.Key.SuppliedFrom)
	case len(l.Config.Unread) > 0:
		return configUnread()
	case emptySource != "":
		return finding.Warn(finding.KeyMissing, "A variable is probably unset. "+giveOne, "the key is empty, so gossip will be in plain text").
			From(emptySource).FatalIf(l.Request.RequireEncryption)
	case l.Request.RequireEncryption:
		return finding.Fail(finding.KeyMissing, giveOne, "there is no key, so gossip would be in plain text").From("--require-encryption")
	case l.Config.Incomplete():
		return configUnread()
	}
	return finding.OK("no key is set: gossip is in plain text")
}

// keyAccepted leaves a disagreement to the rules about a cluster.
func keyAccepted(s agent.Start) []finding.Finding {
	switch verdict := s.KeyAgreement; {
	case s.Peers.Survey == nil || !s.Key.Known:
		return nil
	case verdict == nil:
		return one(finding.Unchecked("the key against a peer: %v", s.Peers.Survey.List.Err))
	case !verdict.Proof.Agrees():
		return nil
	case verdict.Proof.Match == gossip.PeerHasNone:
		return one(finding.OK("peer %v has no key yet, and this agent does not insist on one", verdict.Proof.Peer).From(s.Key.Source))
	case len(s.Key.Ring) > 0:
		return one(finding.OK("peer %v accepts the key", verdict.Proof.Peer).From(s.Key.Source))
	}
	return one(finding.OK("peer %v accepts plain text", s.KeyAgreement.Proof.Peer))
}
