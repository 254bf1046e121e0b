//go:build linux

package doctor

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/test/e2e"
)

// waitDiagnosis waits until the first finding is a failure with this code and these
// words, and returns all that doctor printed.
func waitDiagnosis(p *e2e.Pod, code string, words ...string) (printed string) {
	p.T.Helper()
	p.World.UntilSlowly("doctor finds "+code, func() error {
		n := p.Doctor()
		exit := p.World.ExitCode(n.Process)
		if exit != 0 && exit != 69 && exit != 78 {
			p.T.Fatalf("doctor exited with %d:\n%s", exit, n.Output())
		}
		printed = n.Output()
		if exit != 78 || !e2e.HoldsAll(printed, append(words, "To fix it ("+code+")")...) {
			return fmt.Errorf("exit code %d, and not all of %q:\n%s", exit, words, printed)
		}
		return nil
	})
	p.T.Log(printed)
	return printed
}

func readSteps(printed string) (steps []diagnosis.Step) {
	numbered := regexp.MustCompile(`^\d+\. (?:On (.*?): )?(.*)`)
	_, fix, _ := strings.Cut(printed, "To fix it")
	for _, line := range strings.Split(fix, "\n") {
		if command, indented := strings.CutPrefix(line, "       "); indented {
			steps[len(steps)-1].Commands = append(steps[len(steps)-1].Commands, command)
		} else if match := numbered.FindStringSubmatch(line); match != nil {
			steps = append(steps, diagnosis.Step{
				Text:      match[2],
				LosesData: strings.HasPrefix(match[2], "DATA CAN BE LOST."),
			})
			if match[1] != "" {
				steps[len(steps)-1].On = []string{match[1]}
			}
		}
	}
	return steps
}

// followPrinted does what doctor printed, and nothing else. A step that cannot be done fails the test.
func followPrinted(d *e2e.Deployment, printed string) {
	d.T.Helper()
	if err := (&operator{Deployment: d}).follow(readSteps(printed)); !errors.Is(err, errAskAgain) {
		e2e.Must(d.T, err)
	}
}

// cures follows the fix. The cluster must then be healthy, in doctor's eyes too.
func cures(p *e2e.Pod, printed string) {
	p.T.Helper()
	followPrinted(p.Deployment, printed)
	p.Deployment.WaitHealthyPods(p.Deployment.Running()...)
	p.World.RepeatUntil(0, func() *e2e.Node { return p.Doctor("--strict") }, "may fail")
}
