//go:build containers && life

package k8s_test

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/rig"
)

func TestLifeDoctor(t *testing.T) {
	n, _ := deployBase(t)
	n.step(t, "two servers lose their volumes", healsLostQuorum)
}

func healsLostQuorum(t *testing.T, n namespace) {
	n.underWrites(t, func(rig.Cluster) {
		n.crashWithVolumes(t, "consul-server-1", "consul-server-2")
		var report string
		err := rig.Poll(healLimit, 4*pollPause, func() (err error) {
			report, err = n.Try(doctor)
			bothAreBack := strings.Contains(report, "consul-server-1 and consul-server-2 have none")
			if err != nil && bothAreBack && strings.Contains(report, "To fix it (raft-stale-peers)") {
				return nil
			}
			return errors.Join(fmt.Errorf("doctor does not name the cause:\n%s", report), err)
		})
		if err != nil {
			t.Fatal(err)
		}
		n.obey(t, report)
	})
	doctorIsContent(t, n)
}

// printedStep is one numbered step of doctor's fix that names agents.
type printedStep struct {
	pods     []string
	text     string
	commands []string
}

func printedSteps(report string) []printedStep {
	var steps []printedStep
	numbered := regexp.MustCompile(`(?m)^\d+\. On (.+?): (.*)((?:\n +.+)*)`)
	for _, match := range numbered.FindAllStringSubmatch(report, -1) {
		steps = append(steps, printedStep{
			pods:     regexp.MustCompile(`consul-server-\d+`).FindAllString(match[1], -1),
			text:     match[2],
			commands: strings.FieldsFunc(match[3], func(r rune) bool { return r == '\n' }),
		})
	}
	return steps
}

// obey does what an operator would: it pastes commands into the pod, and restarts an agent by deleting its pod.
func (n namespace) obey(t *testing.T, report string) {
	t.Helper()
	t.Log("\n" + report)
	for _, step := range printedSteps(report) {
		n.take(t, step)
	}
}

func (n namespace) take(t *testing.T, step printedStep) {
	t.Helper()
	for _, name := range step.pods {
		switch {
		case strings.Contains(step.text, "make the agent leave"):
			n.leaveAndReturn(t, name, step.commands)
		case strings.Contains(step.text, "until it exits with 0"):
			if err := rig.Poll(healLimit, 4*pollPause, func() error { return n.paste(name, step.commands) }); err != nil {
				t.Fatal(err)
			}
		case strings.HasPrefix(step.text, "if it "): // the crashed agent neither runs nor has data
		case strings.HasPrefix(step.text, "start the agent"): // the kubelet has done so
		case len(step.commands) > 0:
			if err := n.paste(name, step.commands); err != nil {
				t.Fatal(err)
			}
		case strings.HasPrefix(step.text, "restart"):
			n.Run(t, kubectl+"delete pod "+name)
		default:
			t.Fatalf("this test cannot follow the step %q", step.text)
		}
	}
}

func (n namespace) paste(podName string, commands []string) error {
	script := "DATA_DIR=/consul/data AGENT_HTTP=https://localhost:8501\n" + strings.Join(commands, "\n")
	_, err := n.With("COMMANDS=" + script).Try(kubectl + "exec " + podName + ` -- sh -ec "$COMMANDS"`)
	return err
}

// leaveAndReturn waits for the server's vote before and after, so that only one server is away at a time.
func (n namespace) leaveAndReturn(t *testing.T, podName string, commands []string) {
	t.Helper()
	n.awaitVote(t, podName)
	// The command may be killed with its container, which the kubelet then starts again.
	_ = n.paste(podName, commands)
	n.Run(t, kubectl+"wait --timeout=1m --for='jsonpath={.status.containerStatuses[0].restartCount}=1' pod/"+podName)
	n.awaitVote(t, podName)
}

func (n namespace) awaitVote(t *testing.T, podName string) {
	t.Helper()
	n.Await(t, healLimit, kubectl+"exec "+podName+" -- consul-init probe --voter --timeout=5s")
}
