package outcome

import (
	"fmt"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// Name is an outcome's name in reports and metrics. It never changes.
type Name string

// The outcomes that other packages ask for by name.
const (
	Member         Name = "member"
	Leader         Name = "leader"
	FaultTolerance Name = "fault-tolerance"
)

// State is what came of trying.
type State string

// The states.
const (
	Works    State = "works"
	Fails    State = "fails"
	NotTried State = "not-tried"
)

// Result is one outcome's line.
type Result struct {
	Name    Name   `json:"name"`
	State   State  `json:"state"`
	Message string `json:"message"`
	// Lacking means that it was not tried for lack of access or time. It is false where there was nothing to try.
	Lacking bool `json:"-"`
	// Findings are the faults that trying has shown, for a report in which no rule has named their cause.
	Findings []finding.Finding `json:"-"`

	// causes are the codes with which a rule explains this outcome. With anyFailure, every rule's failure does.
	causes     []finding.Code
	anyFailure bool
}

// IsExplainedBy reports whether a rule's finding names the cause of a failed outcome.
func (r Result) IsExplainedBy(f finding.Finding) bool {
	if r.anyFailure {
		return f.Status == finding.StatusFail
	}
	return slices.Contains(r.causes, f.Code)
}

// Judge returns every outcome, in the order of the report.
func Judge(f Facts) []Result {
	outcomes := []struct {
		name  Name
		judge func(Facts) Result
	}{
		{name: Member, judge: member},
		{name: Leader, judge: leader},
		{name: FaultTolerance, judge: faultTolerance},
		{name: "registered", judge: needingLeader(registered)},
		{name: "dns", judge: needingLeader(dns)},
		{name: "other-datacenters", judge: needingLeader(otherDatacenters)},
		{name: "replication", judge: needingLeader(replication)},
	}

	var results []Result
	for _, o := range outcomes {
		result := o.judge(f)
		result.Name = o.name
		result.Message = finding.Printable(result.Message)
		result.Findings = finding.OfCluster(string(o.name), result.Findings...)
		results = append(results, result)
	}
	return results
}

// needingLeader keeps one outage from failing every outcome.
func needingLeader(judge func(Facts) Result) func(Facts) Result {
	return func(f Facts) Result {
		if !f.Tried || leader(f).State == Fails {
			return skipped("it needs a leader")
		}
		return judge(f)
	}
}

func works(format string, args ...any) Result {
	return Result{State: Works, Message: fmt.Sprintf(format, args...)}
}

// fails has a short line for the outcome, and a finding with the details.
func fails(line string, failure finding.Finding) Result {
	return Result{State: Fails, Message: line, Findings: []finding.Finding{failure}}
}

// skipped is for an outcome with nothing to try.
func skipped(format string, args ...any) Result {
	return Result{State: NotTried, Message: fmt.Sprintf(format, args...)}
}

// lacking is for an outcome that could be tried with more access, or later.
func lacking(format string, args ...any) Result {
	result := skipped(format, args...)
	result.Lacking = true
	return result
}

func (r Result) with(findings ...finding.Finding) Result {
	r.Findings = append(r.Findings, findings...)
	return r
}

func (r Result) explainedBy(codes ...finding.Code) Result {
	r.causes = codes
	return r
}

func (r Result) explainedByAnyFailure() Result {
	r.anyFailure = true
	return r
}
