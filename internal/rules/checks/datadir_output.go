package checks

import (
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// generatedConfig foresees what would keep the config from being written.
func generatedConfig(l agent.Local) []finding.Finding {
	out, needed := l.Out, l.Writing.Fallback == agent.NoFallback
	skipsDataDir := l.Skips("data-dir")
	switch {
	case !l.Writing.Wanted:
	case out.Path == "" && needed && (skipsDataDir || len(l.Config.Unread) > 0 && l.Network.Known):
		return one(finding.Fail(finding.OutMissing, "Give --out, or the agent's -data-dir.", "there is no place for the generated config"))
	case l.Writing.NotOurs:
		return one(finding.Warn(finding.OutNotOurs, "Give --out a path of its own. If consul-init did write that file, remove it.",
			"the generated config would overwrite %s, which holds settings of yours", out.Path).From("--out").FatalIf(needed))
	// A data directory that cannot be written is one fault, and has its own finding.
	case out.Unwritable != nil && (skipsDataDir || !out.IsDefault || l.Disk.V.Blocked == nil):
		return one(finding.Warn(finding.OutUnwritable, "Make that a writable directory, or give --out another path.",
			"cannot write %s: %v", out.Path, out.Unwritable).From("--out").FatalIf(needed))
	}
	return nil
}
