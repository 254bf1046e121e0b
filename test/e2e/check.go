//go:build linux

package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/consul-init/consul-init/bootstrap"
)

// Check returns the dry run's report and all that it printed.
func (n *Node) Check(flags ...string) (report bootstrap.Report, printed string) {
	n.T.Helper()
	var stdout bytes.Buffer
	cmd := n.Command(n.Wrapped("check", append([]string{"--format=json"}, flags...)...)...)
	cmd.Stdout = &stdout
	p := n.Spawn(cmd)
	code := n.World.ExitCode(p)
	printed = stdout.String() + p.Output()
	err := json.Unmarshal(stdout.Bytes(), &report)
	want := 78
	if report.OK {
		want = 0
	}
	if err != nil || code != want {
		n.T.Fatalf("check exited with %d (%v):\n%s", code, err, printed)
	}
	return report, printed
}

// Finds asserts a finding whose message, hint and source hold all of words.
func (n *Node) Finds(check string, status bootstrap.Status, words ...string) {
	n.T.Helper()
	report, printed := n.Check()
	if !HasFinding(report, check, status, words...) {
		n.T.Fatalf("no %s finding of %s says %q:\n%s", status, check, words, printed)
	}
}

// DrawsNoWarning asserts that a healthy configuration passes a strict check.
func (n *Node) DrawsNoWarning() bootstrap.Report {
	n.T.Helper()
	report, printed := n.Check("--strict")
	if !report.OK {
		n.T.Fatalf("a healthy configuration drew a warning:\n%s", printed)
	}
	return report
}

// ComesToSay repeats the dry run, since on a busy machine a peer may answer too late.
func (n *Node) ComesToSay(check string, status bootstrap.Status, says ...string) (report bootstrap.Report) {
	n.T.Helper()
	n.World.Until(fmt.Sprintf("%s of %s says %q", status, check, says), func() error {
		var printed string
		// Skipping config spares each round the start of consul validate.
		report, printed = n.Check("--skip=config")
		if HoldsAll(printed, ManagementToken) || HoldsAll(printed, "hunter2") {
			n.T.Fatalf("a token is shown:\n%s", printed)
		} else if !HasFinding(report, check, status, says...) {
			return errors.New(printed)
		}
		return nil
	})
	return report
}

// WarnsOf waits for a warning with this code and these words, in a report with no failure.
func (n *Node) WarnsOf(check, code string, says ...string) *Node {
	n.T.Helper()
	if report := n.ComesToSay(check, "warn", says...); !report.OK || !HasCode(report, code) {
		n.T.Fatalf("want the warning %s and no failure: %v", code, report.Findings)
	}
	return n
}

// PreparesWith waits for the same of a real start, which asks less and for a shorter time.
func (n *Node) PreparesWith(says string) *Node {
	n.T.Helper()
	n.World.Until("prepare says "+says, func() error {
		if !n.Prepare().Exits(0).Logged(says) {
			return errors.New(n.Output())
		}
		return nil
	})
	return n
}

// HasFinding reports whether check has a finding of this status that holds all of words.
func HasFinding(report bootstrap.Report, check string, status bootstrap.Status, words ...string) bool {
	return slices.ContainsFunc(report.Findings, func(f bootstrap.Finding) bool {
		return f.Check == check && f.Status == status && HoldsAll(f.String()+" "+f.Hint, words...)
	})
}

// HasCode reports whether any finding has code.
func HasCode(report bootstrap.Report, code string) bool {
	return slices.ContainsFunc(report.Findings, func(f bootstrap.Finding) bool { return string(f.Code) == code })
}
