package bootstrap

import (
	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/internal/start/plan"
	"github.com/consul-init/consul-init/nodeid"
)

type (
	// Finding is one result of a check. A check may have several.
	Finding = finding.Finding
	// Status is a finding's result: ok, warn, fail or skip.
	Status = finding.Status
)

// The statuses. StatusSkip also stands for "could not check".
const (
	StatusOK   = finding.StatusOK
	StatusWarn = finding.StatusWarn
	StatusFail = finding.StatusFail
	StatusSkip = finding.StatusSkip
)

// Config is the generated config. Unknown keys are fatal to Consul, so it has
// only keys that every version knows.
type Config struct {
	Encrypt       string   `json:"encrypt,omitempty"`
	RetryJoin     []string `json:"retry_join,omitempty"`
	RetryInterval string   `json:"retry_interval,omitempty"`
}

// Action is a step that Run would take before the exec.
type Action struct {
	// Kind is write-config, write-keyring, write-node-id, await-failure, await-leader, handover or follow-up.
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
	finding.Report
	NodeID  NodeID   `json:"node_id"`
	Config  Config   `json:"config"`
	Command []string `json:"command"`
	Actions []Action `json:"actions,omitempty"`
}

// Err returns the first failure, or nil.
func (r Report) Err() error { return finding.FirstFailure(r.Findings) }

func newReport(s agent.Start, judged finding.Report, p plan.Plan) Report {
	r := Report{Report: judged, NodeID: NodeID{Value: s.Identity.ID, Origin: s.Identity.Origin}, Config: redacted(s.Generated)}
	if r.NodeID.Origin == nodeid.OriginRandom {
		r.NodeID.Value = ""
	}
	for _, action := range p.Actions() {
		detail := finding.Printable(secret.Scrub(action.Detail))
		r.Actions = append(r.Actions, Action{Kind: action.Kind, Detail: detail})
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
