package bootstrap

import (
	"slices"

	"github.com/consul-init/consul-init/internal/agentconfig"
	"github.com/consul-init/consul-init/internal/exit"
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
}

// String gives the check, the message and the source.
func (f Finding) String() string {
	if f.Source == "" {
		return f.Check + ": " + f.Message
	}
	return f.Check + ": " + f.Message + " (from " + f.Source + ")"
}

func (f Finding) err() error {
	return &exit.Error{Code: exit.CheckFailed, Cause: f.String(), Fix: f.Hint}
}

// NodeID is the ID that the agent would run with. A random one has no Value yet.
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
}

// Err returns the first failure, or nil.
func (r Report) Err() error {
	for _, f := range r.Findings {
		if f.Status == StatusFail {
			return f.err()
		}
	}
	return nil
}

func (a *agent) report(findings []Finding, p plan) Report {
	order := checkNames()
	slices.SortStableFunc(findings, func(x, y Finding) int { return slices.Index(order, x.Check) - slices.Index(order, y.Check) })
	for i, f := range findings {
		findings[i] = f.fatalIf(a.opts.Strict && f.Status == StatusWarn)
	}
	id := a.chooseID(a.disk.id)
	if id.Origin == nodeid.OriginRandom {
		id.ID = ""
	}
	head := len(a.command.head)
	r := Report{
		Schema: 1, Findings: findings, NodeID: NodeID{id.ID, id.Origin}, Config: p.config.redacted(),
	}
	for _, word := range p.command[:head] {
		r.Command = append(r.Command, agentconfig.Show(word))
	}
	r.Command = append(r.Command, agentconfig.RedactArgs(p.command[head:])...)
	r.OK = r.Err() == nil
	return r
}
