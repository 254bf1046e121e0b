package checks

import (
	"slices"

	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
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
