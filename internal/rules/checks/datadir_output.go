package checks

import (
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// generatedConfig foresees what would keep the generated config from being written.
func generatedConfig(l agent.Local) []finding.Finding {
	if !l.Writing.Wanted {
		return nil
	}

	out := l.Out
	needed := l.Writing.Fallback == agent.NoFallback

	// A missing or unwritable data directory is one fault. Where dataDir reports it, it is not repeated here.
	skipsDataDir := l.Skips(checkDataDir)
	dataDirMayBeInUnreadFile := len(l.Config.Unread) > 0 && l.Network.Known
	missingIsUnreported := skipsDataDir || dataDirMayBeInUnreadFile
	unwritableIsReported := !skipsDataDir && out.IsDefault && l.Disk.V.Blocked != nil

	switch {
	case out.Path == "" && needed && missingIsUnreported:
		return one(finding.Fail(finding.OutMissing, "Give --out, or the agent's -data-dir.",
			"there is no place for the generated config"))
	case l.Writing.NotOurs:
		f := finding.Warn(finding.OutNotOurs,
			"Give --out a path of its own. If consul-init did write that file, remove it.",
			"the generated config would overwrite %s, which holds settings of yours", out.Path)
		return one(f.From("--out").FatalIf(needed))
	case out.Unwritable != nil && !unwritableIsReported:
		f := finding.Warn(finding.OutUnwritable, "Make that a writable directory, or give --out another path.",
			"cannot write %s: %v", out.Path, out.Unwritable)
		return one(f.From("--out").FatalIf(needed))
	}
	return nil
}
