package checks

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

func config(l agent.Local) []finding.Finding {
	c := l.Config
	findings := failures(finding.ConfigInvalid, c.FileProblems)
	findings = append(findings, misspelt(l, false)...)
	for _, file := range c.Ignored {
		findings = append(findings, finding.Warn(finding.ConfigSkipped, "Give it the extension .json or .hcl, in lower case, or set -config-format.",
			"Consul will skip %s, for its extension", secret.ShowPath(file.V)).From(file.Source))
	}
	for _, file := range c.Unread {
		findings = append(findings, finding.Skip("could not check %s, which is left for Consul to read", secret.ShowPath(file.V)).From(file.Source))
	}
	if _, err := time.ParseDuration(c.RetryInterval.V); c.RetryInterval.IsSet() && !c.RetryInterval.Unknown && err != nil {
		findings = append(findings, finding.Fail(finding.ConfigInvalid, "Give a number and a unit, such as 5s.",
			"retry_interval %q is not a duration", secret.Show(c.RetryInterval.V)).From(c.RetryInterval.Source))
	}
	if dc := c.Datacenter; !dc.Unknown && (dc.V == "" || strings.Trim(dc.V, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "") {
		findings = append(findings, finding.Fail(finding.ConfigInvalid, "Use only letters, digits, - and _.",
			"the datacenter cannot be %q", secret.Show(dc.V)).From(dc.Source))
	}
	if c.NodeName.V == "" {
		findings = append(findings, finding.Fail(finding.ConfigInvalid, "Give -node a name.", "the node name is blank").From(c.NodeName.Source))
	}
	who := "client"
	if c.Server.V {
		who = "server"
	}
	if !c.NodeName.Unknown {
		who += " " + secret.Show(c.NodeName.V)
	}
	findings = append(findings, slices.Concat(unwritableFiles(l), laterRefusals(l))...)
	return beside(validation(l), finding.OrElse(findings, finding.OK("%s in %s, %d config file(s)", who, c.Datacenter.V, c.Files)))
}

func unwritableFiles(l agent.Local) (findings []finding.Finding) {
	for _, file := range l.Unwritable {
		f := finding.Warn(finding.FileUnwritable, "Let the agent's user write there, or change "+file.Key+".",
			"%s cannot be written: %s: %v", file.Key, file.Path, file.Err)
		if errors.Is(file.Err, fs.ErrNotExist) {
			f = finding.Warn(finding.FileUnwritable, "Create or mount it: Consul does not.", "%s lies in %s, a directory that does not exist", file.Key, file.Path)
		}
		// After prepare, the agent may have other mounts. An old Consul runs on without its log.
		survives := l.Request.StartsLater || file.Key == "log_file" && l.Consul.Version.Before(1, 10)
		findings = append(findings, f.From(file.Source).FatalIf(!survives))
	}
	return findings
}

func validation(l agent.Local) []finding.Finding {
	switch verdict := l.Consul.Validation; {
	case verdict == nil:
		return nil
	case !verdict.Known():
		return one(finding.Skip("could not check with consul validate: %v", verdict.Err))
	case verdict.V != "":
		return one(finding.Fail(finding.ConsulRejects, "Correct that setting: this Consul would not start with it.", "consul validate says: %s", verdict.V))
	}
	return one(finding.OK("consul validate accepts the settings"))
}
