package bootstrap

import (
	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/internal/start/plan"
	"github.com/consul-init/consul-init/nodeid"
)

// Status is a finding's result.
type Status string

// The statuses. StatusSkip also stands for "could not check".
const (
	StatusOK   Status = "ok"
	StatusWarn Status = "warn"
	StatusFail Status = "fail"
	StatusSkip Status = "skip"
)

// Finding is one result of a check. A check may have several.
type Finding struct {
	Check   string `json:"check"`
	Status  Status `json:"status"`
	Message string `json:"message"`
	Hint    string `json:"hint"`
	// Source is the flag, variable or file that the finding is about.
	Source string `json:"source"`
	// Code names the kind of a warning or failure, and never changes.
	Code string `json:"code,omitempty"`
	// Subject is the other member that the finding is about, if any.
	Subject string `json:"subject,omitempty"`
}

// String gives the check, the message and the source.
func (f Finding) String() string { return f.internal().String() }

func (f Finding) internal() finding.Finding {
	return finding.Finding{Check: f.Check, Message: f.Message, Hint: f.Hint, Source: f.Source}
}

// Config is the generated config. Unknown keys are fatal to Consul, so it has
// only keys that every version knows.
type Config struct {
	Encrypt       string   `json:"encrypt,omitempty"`
	RetryJoin     []string `json:"retry_join,omitempty"`
	RetryInterval string   `json:"retry_interval,omitempty"`
}

// Action is a step that Run would take before the exec.
type Action struct {
	// Kind is write-config, write-keyring, write-node-id, await-leader or handover.
	Kind   string `json:"kind"`
	Detail string `json:"detail"`
}

// NodeID is the ID that the agent would run with. A random one has no Value yet,
// nor has one that is derived from a name which is not known.
type NodeID struct {
	Value  string        `json:"value"`
	Origin nodeid.Origin `json:"origin"`
}

// Report is the result of Check. It holds no key and no token.
type Report struct {
	Schema   int       `json:"schema"`
	OK       bool      `json:"ok"`
	Findings []Finding `json:"findings"`
	NodeID   NodeID    `json:"node_id"`
	Config   Config    `json:"config"`
	Command  []string  `json:"command"`
	Actions  []Action  `json:"actions,omitempty"`
}

// Err returns the first failure, or nil.
func (r Report) Err() error {
	for _, f := range r.Findings {
		if f.Status == StatusFail {
			return f.internal().Err()
		}
	}
	return nil
}

func newReport(s agent.Start, findings []finding.Finding, p plan.Plan, strict bool) Report {
	judged := finding.NewReport(findings, strict)
	r := Report{Schema: judged.Schema, OK: judged.OK, NodeID: NodeID{s.Identity.ID, s.Identity.Origin}, Config: redacted(s.Generated)}
	if r.NodeID.Origin == nodeid.OriginRandom {
		r.NodeID.Value = ""
	}
	for _, f := range judged.Findings {
		r.Findings = append(r.Findings, Finding{f.Check, Status(f.Status), f.Message, f.Hint, f.Source, string(f.Code), f.Subject})
	}
	for _, action := range p.Actions() {
		r.Actions = append(r.Actions, Action{action.Kind, finding.Printable(secret.Scrub(action.Detail))})
	}
	for _, word := range s.Command.Head {
		r.Command = append(r.Command, secret.Show(word))
	}
	r.Command = append(r.Command, agentconfig.RedactArgs(p.Command[len(s.Command.Head):])...)
	return r
}

func redacted(g agent.Generated) Config {
	c := Config{RetryInterval: g.RetryInterval}
	if g.Encrypt.IsSet() {
		c.Encrypt = secret.Redacted
	}
	for _, entry := range g.RetryJoin {
		c.RetryJoin = append(c.RetryJoin, secret.Show(entry))
	}
	return c
}
