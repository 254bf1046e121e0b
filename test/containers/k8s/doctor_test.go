//go:build containers && life

package k8s_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/test/rig"
)

func TestLifeDoctor(t *testing.T) {
	n, _ := deployBase(t)
	n.step(t, "two servers lose their volumes", healsLostQuorum)
}

func healsLostQuorum(t *testing.T, n namespace) {
	n.underWrites(t, func(rig.Cluster) {
		n.crashWithVolumes(t, "consul-server-1", "consul-server-2")
		var report diagnosis.Report
		err := rig.Poll(healLimit, 4*pollPause, func() (err error) {
			report, err = n.askDoctor()
			if err != nil {
				return err
			}
			first := report.Findings[0]
			bothAreBack := strings.Contains(first.Message, "consul-server-1 and consul-server-2 have none")
			if !bothAreBack || first.Code != finding.RaftStalePeers {
				return fmt.Errorf("doctor does not name the cause: %v", first)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		n.obey(t, report)

		// Each fix ends with another run of doctor. The later ones free the names of the lost servers.
		err = rig.Poll(healLimit, 4*pollPause, func() error {
			report, err := n.askDoctor()
			if err != nil || report.OK {
				return err
			}
			if report.Findings[0].Code == finding.NameHeld {
				n.obey(t, report)
				return nil
			}
			return fmt.Errorf("doctor is not content: %v", report.Findings[0])
		})
		if err != nil {
			t.Fatal(err)
		}
	})
	doctorIsContent(t, n)
}

// askDoctor fails only if there is no report, since doctor's exit code just repeats it.
func (n namespace) askDoctor() (diagnosis.Report, error) {
	var report diagnosis.Report
	output, _ := n.Try(doctor + " --strict --format=json 2>/dev/null")
	err := json.NewDecoder(strings.NewReader(output)).Decode(&report)
	if err != nil || len(report.Findings) == 0 {
		return report, fmt.Errorf("doctor gives no report: %s", output)
	}
	return report, nil
}

// obey does what an operator would: it pastes commands into the pod, and restarts an agent by deleting its pod.
func (n namespace) obey(t *testing.T, report diagnosis.Report) {
	t.Helper()
	for _, step := range report.Fix {
		t.Log(step.Kind, step.On, step.Commands)
		for _, podName := range regexp.MustCompile(`consul-server-\d+`).FindAllString(strings.Join(step.On, " "), -1) {
			if err := n.take(t, step, podName); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func (n namespace) take(t *testing.T, step diagnosis.Step, podName string) error {
	t.Helper()
	switch step.Kind {
	case diagnosis.Leave:
		n.leaveAndReturn(t, podName, step.Commands)
	case diagnosis.Repeat:
		return rig.Poll(healLimit, 4*pollPause, func() error { return n.paste(podName, step.Commands) })
	case diagnosis.BringBack: // the crashed agent neither runs nor has data
	case diagnosis.Start: // the kubelet has done so
	case diagnosis.Copy, diagnosis.Recover:
		return n.paste(podName, step.Commands)
	case diagnosis.Restart:
		if err := n.paste(podName, step.Commands); err != nil {
			return err
		}
		n.Run(t, kubectl+"delete pod "+podName)
	default:
		return fmt.Errorf("this test cannot follow the step %q", step.Text)
	}
	return nil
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
