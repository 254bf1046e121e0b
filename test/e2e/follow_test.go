//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

// doctor runs with no flags, no token and no variables, from another directory
// than the agent's.
func (p *patient) doctor(flags ...string) *node {
	n := p.beside()
	cmd := n.command(append([]string{tools.ConsulInit, "doctor"}, flags...)...)
	cmd.Dir = "/"
	n.Process = n.spawn(cmd)
	return n
}

// diagnosed waits until the first finding is a failure with this code and these
// words, and returns all that doctor printed.
func (p *patient) diagnosed(code string, words ...string) (printed string) {
	p.w.t.Helper()
	p.w.slowly("doctor finds "+code, func() error {
		n := p.doctor()
		exit := p.w.exitCode(n.Process)
		if exit != 0 && exit != 69 && exit != 78 {
			p.w.t.Fatalf("doctor exited with %d:\n%s", exit, n.Output())
		}
		if printed = n.Output(); exit != 78 || !holdsAll(printed, append(words, "To fix it ("+code+")")...) {
			return fmt.Errorf("exit code %d, and not all of %q:\n%s", exit, words, printed)
		}
		return nil
	})
	p.w.t.Log(printed)
	return printed
}

func readSteps(printed string) (steps []diagnosis.Step) {
	numbered := regexp.MustCompile(`^\d+\. (?:On (.*?): )?(.*)`)
	_, fix, _ := strings.Cut(printed, "To fix it")
	for _, line := range strings.Split(fix, "\n") {
		if command, indented := strings.CutPrefix(line, "       "); indented {
			steps[len(steps)-1].Commands = append(steps[len(steps)-1].Commands, command)
		} else if match := numbered.FindStringSubmatch(line); match != nil {
			steps = append(steps, diagnosis.Step{Text: match[2], LosesData: strings.HasPrefix(match[2], "DATA CAN BE LOST.")})
			if match[1] != "" {
				steps[len(steps)-1].On = []string{match[1]}
			}
		}
	}
	return steps
}

// follow does what doctor printed, and nothing else. A step that cannot be done fails the test.
func (wd *ward) follow(printed string) {
	wd.t.Helper()
	if err := (&operator{ward: wd}).follow(readSteps(printed)); !errors.Is(err, errAskAgain) {
		must(wd.t, err)
	}
}

// cures follows the fix. The cluster must then be healthy, in doctor's eyes too.
func (p *patient) cures(printed string) {
	p.w.t.Helper()
	p.ward.follow(printed)
	p.ward.well(p.ward.running()...)
	p.w.ends(0, func() *node { return p.doctor("--strict") }, "may fail")
}
