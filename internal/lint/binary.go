package lint

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/consul/consulcli"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// binary is the Consul that --consul names.
type binary struct {
	command consulcli.Command
	version consulcli.Version
	flags   []string
	// validate runs `consul validate`, once for settings that several agents have in common.
	validate func(agentconfig.Export) agent.Fact[string]
}

func openBinary(ctx context.Context, program string) (*binary, error) {
	b := &binary{command: consulcli.Command{Head: []string{program, "agent"}}}
	b.version = consulcli.AskVersion(ctx, b.command)
	b.flags = consulcli.AskFlags(ctx, b.command)
	if !b.version.Known() || len(b.flags) == 0 {
		return nil, exit.Errorf(exit.Usage, "Give the path of a Consul binary that is named consul, or consul-VERSION.",
			"--consul %s does not answer as Consul does", secret.ShowPath(program))
	}

	var mutex sync.Mutex
	refusals := map[string]agent.Fact[string]{}
	b.validate = func(export agentconfig.Export) agent.Fact[string] {
		key, _ := json.Marshal(export.Parts) // it cannot fail for strings and bytes
		mutex.Lock()
		defer mutex.Unlock()
		if _, asked := refusals[string(key)]; !asked {
			refusal, err := consulcli.ValidateExport(ctx, b.command, export)
			refusals[string(key)] = agent.Fact[string]{V: refusal, Err: err}
		}
		return refusals[string(key)]
	}
	return b, nil
}

// Consul would look at this machine's interfaces and disk, so these stand in for the agent's.
const (
	standInAddress = `{"advertise_addr": "192.0.2.1"}`
	standInDataDir = `{"data_dir": "/nonexistent/consul"}`
)

// validateMember gives `consul validate` those of the agent's settings that are the same on every host.
func (b *binary) validateMember(m *member) *agent.Fact[string] {
	export, err := m.Config.AsJSON(m.launch.Files)
	if err != nil {
		return &agent.Fact[string]{Err: err}
	}

	parts := []agentconfig.Part{{Source: "lint", Data: []byte(standInAddress)}}
	for _, part := range export.Parts {
		if part.Data == nil {
			text, _ := m.launch.Files.Text(part.Source)
			part.Data = []byte(text.Value)
		}
		part.Data, err = withoutHostValues(part.Data)
		if err != nil {
			return &agent.Fact[string]{Err: err}
		}
		parts = append(parts, part)
	}
	export.Parts = slices.Concat(parts, []agentconfig.Part{{Source: "lint", Data: []byte(standInDataDir)}})
	return new(b.validate(export))
}

// withoutHostValues returns JSON settings without those that only the agent's host knows.
func withoutHostValues(data []byte) ([]byte, error) {
	var settings any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&settings); err != nil {
		return nil, err
	}
	prune(settings)
	return json.Marshal(settings)
}

// prune drops each key whose value only the agent's host knows, and reports whether node is such a value.
func prune(node any) bool {
	switch node := node.(type) {
	case string:
		return machine.HasPlaceholder(node) || agentconfig.IsTemplate(node)
	case map[string]any:
		// To validate auto_config.authorization, Consul would fetch the URLs in it.
		maps.DeleteFunc(node, func(key string, child any) bool {
			return strings.EqualFold(key, "authorization") || machine.HasPlaceholder(key) || prune(child)
		})
	case []any:
		return slices.ContainsFunc(node, prune)
	}
	return false
}

// unknownFlags finds flags that this Consul lacks. `consul validate` cannot, since it takes no flags.
func (b *binary) unknownFlags(m *member) (findings []finding.Finding) {
	flags, _ := agentconfig.ParseFlags(workload.Values(m.launch.Args))
	for _, flag := range flags {
		if flag.Name == "" || machine.HasPlaceholder(flag.Name) || slices.Contains(b.flags, flag.Name) {
			continue
		}
		// unsupportedSettings says more about a flag that came or went with a release.
		if slices.ContainsFunc(m.Config.Versioned, func(d agentconfig.VersionedSetting) bool { return d.Name == "-"+flag.Name }) {
			continue
		}
		f := finding.Fail(finding.ConsulRejects, "Remove it, or correct it: this Consul would not start with it.",
			"Consul %d.%d has no flag -%s", b.version.Major, b.version.Minor, secret.Show(flag.Name))
		findings = append(findings, m.placeOf("-"+flag.Name).Mark(f))
	}
	return finding.Of("arguments", findings...)
}
