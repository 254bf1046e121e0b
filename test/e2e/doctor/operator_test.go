//go:build linux

package doctor

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/test/e2e"
)

const (
	// healingTime is how long the operator goes on.
	healingTime = 5 * time.Minute
	// askEvery is the operator's pause before asking the same agent again.
	askEvery = 2 * time.Second
)

// errAskAgain ends a fix early, where its own steps say so.
var errAskAgain = errors.New("the fix says to run doctor again")

// operator runs doctor and does what the steps say. It goes by their kinds, and never reads their text.
type operator struct {
	*e2e.Deployment
	// choose picks the side to keep. Without it a choice is an error.
	choose func(diagnosis.Report, []diagnosis.Choice) diagnosis.Choice
	// isImpatient skips the waits.
	isImpatient bool

	// beside is where doctor runs, with the flag --keep if keep is set.
	beside *e2e.Pod
	keep   string
	// askNext is where a step has sent the operator.
	askNext *e2e.Pod

	broughtBack  bool
	certificates int
}

// heal asks beside each agent that runs in turn, until doctor is content beside all of them.
func (o *operator) heal(firstTurn int) error {
	last := "no agent runs"
	content := 0
	end := time.Now().Add(healingTime)
	for turn := firstTurn; time.Now().Before(end); turn++ {
		running := o.Running()
		if len(running) == 0 {
			stopped := o.stoppedServers()
			stopped[turn%len(stopped)].StartIfDown() // doctor needs an agent to stand beside
			continue
		}
		if content >= len(running) {
			return nil
		}

		o.beside = running[turn%len(running)]
		if o.askNext != nil {
			o.beside = o.askNext
		}
		o.askNext = nil
		o.keep = ""

		report := o.ask()
		if report.OK {
			content++
			continue
		}
		content = 0
		last = gistOf(report)
		o.T.Logf("%s beside %s: %s", time.Now().Format(time.TimeOnly), o.beside.Name, last)

		if err := o.follow(report); err != nil && !errors.Is(err, errAskAgain) {
			o.T.Log(err)
		}
		if o.askNext == nil || o.askNext == o.beside {
			time.Sleep(askEvery)
		}
	}
	return errors.New(last)
}

func gistOf(report diagnosis.Report) string {
	if len(report.Findings) == 0 {
		return "doctor reaches no agent"
	}
	return string(report.Findings[0].Code) + ": " + report.Findings[0].Message
}

func (o *operator) ask() diagnosis.Report {
	command := "unset CONSUL_HTTP_ADDR; consul-init doctor --strict --format=json"
	if o.keep != "" {
		command += " --keep=" + o.keep
	}
	report, _ := readReport(o.beside.Shell(command))
	return report
}

func (o *operator) follow(report diagnosis.Report) error {
	o.broughtBack = false
	for _, s := range report.Fix {
		o.T.Logf("%s %s %v %q", time.Now().Format(time.TimeOnly), s.Kind, s.On, s.Commands)
		if len(s.On) == 0 {
			if err := o.takeGeneralStep(s, report); err != nil {
				return err
			}
		}
		for _, label := range s.On {
			if err := o.take(s, o.named(label)); err != nil {
				return fmt.Errorf("%s on %s: %w", s.Kind, label, err)
			}
		}
	}
	return nil
}

// named returns the latest agent at the address in a label.
func (o *operator) named(label string) *e2e.Pod {
	addr := regexp.MustCompile(`10\.77\.0\.\d+`).FindString(label)
	for _, p := range slices.Backward(o.Pods) {
		if p.Addr.String() == addr {
			for p.Successor != nil {
				p = p.Successor
			}
			return p
		}
	}
	o.T.Fatalf("there is no agent %q", label)
	return nil
}

func (o *operator) stoppedServers() []*e2e.Pod {
	return slices.DeleteFunc(slices.Clone(o.Pods), func(p *e2e.Pod) bool {
		return p.IsUp() || p.Successor != nil || p.Settings["server"] != true
	})
}

// takeGeneralStep takes a step that names no agent.
func (o *operator) takeGeneralStep(s diagnosis.Step, report diagnosis.Report) error {
	switch s.Kind {
	case diagnosis.Prepare, diagnosis.Warning:
	case diagnosis.Confirm, diagnosis.Ask:
		return o.waitForAChange(time.Duration(s.Seconds)*time.Second, report)
	case diagnosis.AskIfBack:
		if o.broughtBack {
			return errAskAgain
		}
	case diagnosis.Choose:
		if o.choose == nil || o.keep != "" {
			return errors.New("doctor asks for a choice")
		}
		o.keep = o.choose(report, s.Choices).Keep
		o.T.Logf("keeping %s of %v", o.keep, s.Choices)
		return o.follow(o.ask())
	case diagnosis.Copy:
		for _, p := range o.stoppedServers() {
			if err := o.take(s, p); err != nil {
				return err
			}
		}
	case diagnosis.AddServers:
		stopped := o.stoppedServers()
		for _, p := range stopped[:min(s.Count, len(stopped))] {
			p.StartIfDown()
		}
	case diagnosis.Command: // it issues certificates
		return (&e2e.Pod{Node: o.CA, Deployment: o.Deployment}).Try(strings.Join(s.Commands, "\n"))
	default:
		return fmt.Errorf("this step names no agent: %s", s.Text)
	}
	return nil
}

// waitForAChange ends the fix as soon as doctor says something else.
func (o *operator) waitForAChange(wait time.Duration, report diagnosis.Report) error {
	sameKind := func(a, b diagnosis.Step) bool { return a.Kind == b.Kind }
	for end := time.Now().Add(wait); !o.isImpatient && time.Now().Before(end); {
		time.Sleep(askEvery)
		again := o.ask()
		if !slices.EqualFunc(again.Fix, report.Fix, sameKind) || again.Findings[0].Code != report.Findings[0].Code {
			return errAskAgain
		}
	}
	return nil
}
