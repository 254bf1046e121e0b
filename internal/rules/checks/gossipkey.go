package checks

import (
	"slices"

	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/keyring"
)

// gossipKey validates the key that Consul will really use.
func gossipKey(l agent.Local) []finding.Finding {
	key := l.Key
	configured := key.Configured
	findings := invalidEncryptSetting(l)
	ownKeyIsOverridden := l.OwnKey.Source != "" && l.Config.Encrypt.IsSet() && !configured.Usable()

	switch {
	case key.FromKeyring:
		return append(findings, keyringInUse(key))
	case !l.Disk.V.Keyring.Known():
		return finding.OrElse(findings, finding.Skip("could not check: the keyring file is unreadable").AsUnchecked())
	case configured.Problem != nil || ownKeyIsOverridden:
		return findings // what is wrong with consul-init's own key, ownKey reports
	case configured.Unknown:
		return one(onlyItsHostKnows("the key", configured.Source))
	case !configured.Usable():
		return one(noKey(l))
	}
	return one(configuredKeyInUse(key).From(key.Source))
}

func invalidEncryptSetting(l agent.Local) []finding.Finding {
	configured := l.Key.Configured
	if !l.Config.Encrypt.IsSet() || configured.Problem == nil {
		return nil
	}
	// Even beside a keyring file, Consul decodes the setting, and makes a server's missing WAN keyring from it.
	ignored := l.Key.FromKeyring && configured.Problem.Decodes && !l.Disk.V.LacksWANKeyring
	return one(invalidKey(configured).FatalIf(!ignored))
}

func invalidKey(k agent.GivenKey) finding.Finding {
	return finding.Warn(finding.KeyInvalid, k.Problem.Fix, "%s", k.Problem.Cause).From(k.Source)
}

func configuredKeyInUse(key agent.Key) finding.Finding {
	primary := key.Ring[0]
	switch {
	case primary.EncodedTwice():
		return finding.Warn(finding.KeyEncodedTwice,
			"Unless the whole cluster has it so, decode it once. "+
				"In Kubernetes, put the key under stringData in the Secret, not data.",
			"the key (%v) is itself base64 of a valid key, so it was probably encoded twice", primary)
	case key.ChoosesKey():
		return finding.OK("%v, first of %d listed", primary, len(key.Ring))
	}
	return finding.OK("%v", primary)
}

// keyringInUse is for an agent with a keyring file, which Consul prefers to the configured key.
func keyringInUse(key agent.Key) finding.Finding {
	configured := key.Configured
	isConfigured := func(k keyring.Key) bool { return slices.Contains(configured.Keys, k) }
	if configured.Usable() && !slices.ContainsFunc(key.Ring, isConfigured) {
		return finding.Warn(finding.KeyNotInKeyring,
			"After a key rotation, update the configured key. To change the key in use, "+
				"rotate it with `consul keyring`, or stop the agent and remove serf/*.keyring.",
			"Consul will use the keyring (%v), not the key from %s (%v)",
			key.Ring[0], configured.Source, configured.Keys[0]).From(key.Source)
	}
	return finding.OK("%v, first of %d in the keyring", key.Ring[0], len(key.Ring)).From(key.Source)
}

// noKey judges an agent that has no key. That is a fault only if the user seems to want one.
func noKey(l agent.Local) finding.Finding {
	const hint = "Give the cluster's key with --gossip-key-file, " + agent.KeyVariable + " or -encrypt."
	emptyKeySource := l.Config.Encrypt.Source
	if emptyKeySource == "" && l.Request.GossipKey != nil {
		emptyKeySource = agent.KeyVariable
	}

	switch {
	case l.Key.SuppliedBy != "":
		return finding.OK("no key is set: the agent will ask for one through %s", l.Key.SuppliedBy).From(l.Key.SuppliedFrom)
	case len(l.Config.Unread) > 0:
		return configUnread()
	case emptyKeySource != "":
		f := finding.Warn(finding.KeyMissing, "A variable is probably unset. "+hint,
			"the key is empty, so gossip will be in plain text")
		return f.From(emptyKeySource).FatalIf(l.Request.RequireEncryption)
	case l.Request.RequireEncryption:
		return finding.Fail(finding.KeyMissing, hint,
			"there is no key, so gossip would be in plain text").From("--require-encryption")
	case l.Config.Incomplete():
		return configUnread()
	}
	return finding.OK("no key is set: gossip is in plain text")
}
