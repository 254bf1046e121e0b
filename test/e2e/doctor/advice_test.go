//go:build linux

package doctor

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/test/e2e"
)

// readReport waits for a doctor that prints JSON. The report has no findings if doctor reached no agent.
func readReport(n *e2e.Node) (report diagnosis.Report, exitCode int) {
	exitCode = n.World.ExitCode(n.Process)
	if err := json.NewDecoder(strings.NewReader(n.Output())).Decode(&report); err != nil {
		return diagnosis.Report{}, exitCode
	}
	return report, exitCode
}

func textOf(report diagnosis.Report) string {
	var text strings.Builder
	_ = report.WriteText(&text, false) // a Builder takes every write
	return text.String()
}

func hasStep(report diagnosis.Report, kind diagnosis.Kind) bool {
	return slices.ContainsFunc(report.Fix, func(s diagnosis.Step) bool { return s.Kind == kind })
}

// waitDiagnosis waits until the first finding is a failure with this code, and the report has these words.
func waitDiagnosis(p *e2e.Pod, code string, words ...string) (report diagnosis.Report) {
	p.T.Helper()
	p.World.UntilSlowly("doctor finds "+code, func() error {
		n := p.Doctor("--format=json")
		var exit int
		report, exit = readReport(n)
		if exit != 0 && exit != 69 && exit != 78 {
			p.T.Fatalf("doctor exited with %d:\n%s", exit, n.Output())
		}
		if exit != 78 || !e2e.HoldsAll(textOf(report), append(words, "To fix it ("+code+")")...) {
			return fmt.Errorf("exit code %d, and not all of %q:\n%s", exit, words, n.Output())
		}
		return nil
	})
	p.T.Log(textOf(report))
	if code != "replicas-differ" { // watch reads no KV data
		p.Alerts(e2e.AnyAlert)
	}
	return report
}

// followFix does what doctor said beside p, and nothing else. A step that cannot be done fails the test.
func followFix(p *e2e.Pod, report diagnosis.Report) {
	p.T.Helper()
	o := &operator{Deployment: p.Deployment, beside: p, isImpatient: true}
	if err := o.follow(report); !errors.Is(err, errAskAgain) {
		e2e.Must(p.T, err)
	}
}

// cures follows the fix, and those that doctor gives after it. The cluster must then be healthy, in doctor's eyes too.
func cures(p *e2e.Pod, report diagnosis.Report) {
	p.T.Helper()
	followFix(p, report)
	e2e.Must(p.T, (&operator{Deployment: p.Deployment}).heal(0))
	p.Deployment.WaitHealthyPods(p.Deployment.Running()...)
	p.World.RepeatUntil(0, func() *e2e.Node { return p.Doctor("--strict") }, "may fail")
	p.AlertsNobody()
}

// waitKeeping waits until doctor, told to keep a server's side, gives a fix with a step of that kind.
func waitKeeping(p *e2e.Pod, server string, kind diagnosis.Kind) (report diagnosis.Report) {
	p.T.Helper()
	p.World.UntilSlowly("doctor keeps "+server, func() error {
		n := p.Doctor("--format=json", "--keep="+server)
		report, _ = readReport(n)
		if !hasStep(report, kind) {
			return errors.New(n.Output())
		}
		return nil
	})
	p.T.Log(textOf(report))
	return report
}
