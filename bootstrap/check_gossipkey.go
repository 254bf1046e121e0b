package bootstrap

import (
	"slices"

	"github.com/consul-init/consul-init/internal/datadir"
)

// gossipKeyFindings validates the key that Consul will really use.
func gossipKeyFindings(a *agent) []Finding {
	configured := a.configuredKey()
	findings := a.ownKeyFindings()
	if a.config.Encrypt.IsSet() && configured.problem != nil {
		// Consul decodes the setting first, and needs it for a server's missing WAN keyring.
		ignored := len(a.disk.keyring) > 0 && configured.problem.Decodes && !a.makesWANKeyring()
		findings = append(findings, badKey(configured).fatalIf(!ignored))
	}
	switch {
	case len(a.disk.keyring) > 0:
		return append(findings, a.keyringFinding(configured))
	case a.disk.keyringErr != nil:
		return orElse(findings, skip("could not check: the keyring file is unreadable"))
	case len(findings) > 0:
		return findings
	case !configured.usable():
		return []Finding{a.noKeyFinding()}
	case configured.key.EncodedTwice():
		return []Finding{warn("Unless the whole cluster has it so, put the key under stringData in the Secret, not data.",
			"the key (%v) is itself base64 of a valid key, so it was probably encoded twice", configured.key).from(configured.source)}
	}
	return []Finding{ok("%v", configured.key).from(configured.source)}
}

func badKey(k givenKey) Finding { return warn(k.problem.Fix, "%s", k.problem.Cause).from(k.source) }

// ownKeyFindings are only warnings beside a keyring file, which Consul prefers.
func (a *agent) ownKeyFindings() []Finding {
	own, theirs, noKeyring := a.ownKey, a.config.Encrypt, len(a.disk.keyring) == 0
	switch {
	case own.problem != nil:
		return []Finding{badKey(own).fatalIf(noKeyring)}
	case !own.usable() || !theirs.IsSet() || a.configuredKey().key == own.key:
		return nil
	}
	what := "another key"
	if theirs.V == "" {
		what = "an empty key, so gossip would be in plain text"
	}
	return []Finding{warn("Remove that encrypt setting, or give the key only there.",
		"the key from %s is overridden by %s", own.source, what).from(theirs.Source).fatalIf(noKeyring)}
}

func (a *agent) makesWANKeyring() bool {
	return a.config.Server.V && a.config.SerfWANPort.V > 0 && !datadir.Exists(datadir.WANKeyring(a.config.DataDir.V))
}

func (a *agent) keyringFinding(configured givenKey) Finding {
	ring, path := a.disk.keyring, datadir.LANKeyring(a.config.DataDir.V)
	if configured.usable() && !slices.Contains(ring, configured.key) {
		return warn("After a key rotation, update the configured key. To change the key in use, rotate it with `consul keyring`, "+
			"or stop the agent and remove serf/*.keyring.",
			"Consul will use the keyring (%v), not the key from %s (%v)", ring[0], configured.source, configured.key).from(path)
	}
	return ok("%v, first of %d in the keyring", ring[0], len(ring)).from(path)
}

func (a *agent) noKeyFinding() Finding {
	const giveOne = "Give the cluster's key with --gossip-key-file, " + keyVariable + " or -encrypt."
	emptySource := a.config.Encrypt.Source
	if emptySource == "" && a.opts.GossipKey != nil {
		emptySource = keyVariable
	}
	switch {
	case a.config.AutoConfig.V:
		return ok("auto_config will supply the key").from(a.config.AutoConfig.Source)
	case emptySource != "":
		return warn("A variable is probably unset. "+giveOne, "the key is empty, so gossip will be in plain text").
			from(emptySource).fatalIf(a.opts.RequireEncryption)
	case a.opts.RequireEncryption:
		return fail(giveOne, "there is no key, so gossip would be in plain text").from("--require-encryption")
	case a.config.Incomplete():
		return skip("could not check: the config could not be read")
	}
	return ok("no key is set: gossip is in plain text")
}
