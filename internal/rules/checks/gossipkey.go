package checks

import (
	"slices"

	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/keyring"
)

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
