package checks

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// config judges the config files, and the settings that have no check of their own.
func config(l agent.Local) []finding.Finding {
	findings := slices.Concat(
		configFiles(l.Config),
		ignoredFiles(l),
		invalidValues(l.Config),
		unwritableFiles(l),
		startupFaults(l),
		openScripts(l.Config),
	)
	findings = finding.OrElse(findings, configSummary(l.Config))
	return appendOverridingOK(findings, consulValidate(l))
}

func configSummary(c *agentconfig.Config) finding.Finding {
	who := "client"
	if c.Server.V {
		who = "server"
	}
	if !c.NodeName.Unknown {
		who += " " + secret.Show(c.NodeName.V)
	}
	return finding.OK("%s in %s, %d config file(s)", who, c.Datacenter.V, c.Files)
}

// configFiles reports the files that are invalid, hold a misspelt key, or are not read.
func configFiles(c *agentconfig.Config) []finding.Finding {
	findings := failures(finding.ConfigInvalid, c.FileProblems)
	for _, word := range c.Misspelt {
		if !word.IsFlag {
			findings = append(findings, misspeltSetting(word))
		}
	}
	for _, file := range c.Unread {
		f := finding.Unchecked("%s, which is left for Consul to read", secret.ShowPath(file.V))
		findings = append(findings, f.From(file.Source))
	}
	return findings
}

const hintForExtension = "Give it the extension .json or .hcl, in lower case, or set -config-format."

// ignoredFiles reports each -config-file whose extension Consul does not know. Since 1.15 that ends it.
func ignoredFiles(l agent.Local) []finding.Finding {
	version := l.Consul.Version

	var findings []finding.Finding
	for _, file := range l.Config.Ignored {
		path := secret.ShowPath(file.V)
		f := finding.Warn(finding.ConfigSkipped, hintForExtension, "Consul will skip %s, for its extension", path)
		switch {
		case !version.Known():
			f.Message += "; since 1.15 it refuses to start"
		case !version.Before(1, 15):
			f = finding.Fail(finding.ConfigSkipped, hintForExtension,
				"Consul %d.%d will not start with %s, for its extension", version.Major, version.Minor, path)
		}
		findings = append(findings, f.From(file.Source))
	}
	return findings
}

// openScripts finds an agent that would run a command for anybody on the network.
func openScripts(c *agentconfig.Config) []finding.Finding {
	address, open := c.RunsScriptsForAnyone()
	if !open {
		return nil
	}
	return one(finding.Warn(finding.ScriptsOpen,
		`Use enable_local_script_checks in its place, or turn ACLs on with default_policy = "deny".`,
		"enable_script_checks is on, so any caller that reaches the API on %s can run a command as the agent's user",
		secret.Show(address.V)).From(c.Scripts.Source))
}

// invalidValues finds the values that Consul refuses as it reads its config.
func invalidValues(c *agentconfig.Config) []finding.Finding {
	var findings []finding.Finding
	if c.RetryInterval.IsSet() && !c.RetryInterval.Unknown && !isDuration(c.RetryInterval.V) {
		findings = append(findings, finding.Fail(finding.ConfigInvalid, "Give a number and a unit, such as 5s.",
			"retry_interval %q is not a duration", secret.Show(c.RetryInterval.V)).From(c.RetryInterval.Source))
	}
	if !c.Datacenter.Unknown && !isDatacenterName(c.Datacenter.V) {
		findings = append(findings, finding.Fail(finding.ConfigInvalid, "Use only letters, digits, - and _.",
			"the datacenter cannot be %q", secret.Show(c.Datacenter.V)).From(c.Datacenter.Source))
	}
	if c.NodeName.V == "" {
		findings = append(findings, finding.Fail(finding.ConfigInvalid, "Give -node a name.",
			"the node name is blank").From(c.NodeName.Source))
	}
	return findings
}

func isDuration(text string) bool {
	_, err := time.ParseDuration(text)
	return err == nil
}

func isDatacenterName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyz0123456789_-"
	return name != "" && strings.Trim(name, allowed) == ""
}

// unwritableFiles reports the log and PID files that Consul could not create.
func unwritableFiles(l agent.Local) []finding.Finding {
	var findings []finding.Finding
	for _, file := range l.Unwritable {
		// An agent that starts later, after prepare, may have other mounts.
		mayBeWritableLater := l.Request.StartsLater
		runsWithoutIt := file.Key == "log_file" && l.Consul.Version.Before(1, 10)
		fatal := !mayBeWritableLater && !runsWithoutIt
		findings = append(findings, unwritableFile(file).From(file.Source).FatalIf(fatal))
	}
	return findings
}

func unwritableFile(file agent.UnwritableFile) finding.Finding {
	if errors.Is(file.Err, fs.ErrNotExist) {
		return finding.Warn(finding.FileUnwritable, "Create or mount it: Consul does not.",
			"%s lies in %s, a directory that does not exist", file.Key, file.Path)
	}
	return finding.Warn(finding.FileUnwritable, "Let the agent's user write there, or change "+file.Key+".",
		"%s cannot be written: %s: %v", file.Key, file.Path, file.Err)
}

// consulValidate passes on what `consul validate` said, if it was run.
func consulValidate(l agent.Local) []finding.Finding {
	refusal := l.Consul.Validation
	switch {
	case refusal == nil:
		return nil
	case !refusal.Known():
		return one(finding.Unchecked("with consul validate: %v", refusal.Err))
	case refusal.V != "":
		return one(finding.Fail(finding.ConsulRejects, "Correct that setting: this Consul would not start with it.",
			"consul validate says: %s", refusal.V))
	}
	return one(finding.OK("consul validate accepts the settings"))
}
