package checks

import (
	"slices"

	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// requestedEncryption judges what the user has asked of consul-init: to require a key, or to pass one on.
// Going on without it would start the agent in plain text, so no flag skips these failures.
func requestedEncryption(l agent.Local) []finding.Finding {
	if l.AsksForHelp {
		return nil
	}

	// Unless it is skipped, gossipKey reports a missing key.
	hasNoKey := l.Key.Known && len(l.Key.Ring) == 0 && l.OwnKey.Source == ""
	if hasNoKey && l.Request.RequireEncryption && l.Skips(agent.CheckGossipKey) {
		return one(noKey(l))
	}
	return ownKey(l)
}

// ownKey judges the key that was given to consul-init, and not to Consul.
func ownKey(l agent.Local) []finding.Finding {
	own := l.OwnKey
	switch {
	case own.Problem != nil:
		return one(invalidKey(own).FatalIf(needsOwnKey(l)))
	case !own.Usable() || l.Config.Encrypt.Unknown:
		return nil
	case encryptOverridesOwnKey(l):
		f := finding.Warn(finding.KeyOverridden, "Remove that encrypt setting, or give the key only there.",
			"the key from %s is overridden by %s", own.Source, describeEncryptSetting(l))
		return one(f.From(l.Config.Encrypt.Source).FatalIf(needsOwnKey(l)))
	case l.Config.DisableKeyringFile.V && l.Out.IsDefault && l.Config.DataDir.V != "":
		return one(finding.Fail(finding.KeyOnDataVolume,
			"Give --out a path on another volume, such as one in memory. If an earlier start wrote that file, remove it.",
			"disable_keyring_file keeps the key off the data volume, but the generated config %s would put it there",
			l.Out.Path).From(own.Source))
	}
	return nil
}

// needsOwnKey reports whether the agent must not start without the key that consul-init was given.
func needsOwnKey(l agent.Local) bool {
	switch {
	case l.Key.FromKeyring:
		return false // Consul prefers the keyring file, so nothing is lost
	case l.Skips(agent.CheckGossipKey):
		return !l.Config.Encrypt.V.IsSet() // skipping allows another key, but never plain text
	}
	return true
}

func encryptOverridesOwnKey(l agent.Local) bool {
	configured := l.Key.Configured
	isOwnKey := configured.Usable() && slices.Contains(l.OwnKey.Keys, configured.Keys[0])
	return l.Config.Encrypt.IsSet() && !isOwnKey
}

func describeEncryptSetting(l agent.Local) string {
	switch {
	case !l.Config.Encrypt.V.IsSet():
		return "an empty key, so gossip would be in plain text"
	case !l.Key.Configured.Usable():
		return "an encrypt setting that holds no key"
	}
	return "another key"
}
