//go:build linux

package doctor

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

// errAskAgain ends a fix early, where its own steps say so.
var errAskAgain = errors.New("the fix says to run doctor again")

// operator does what the steps of a fix say. Commands go to a shell as they are.
type operator struct {
	*e2e.Deployment
	// saysTheSame asks doctor again. Without it a wait is not sat out.
	saysTheSame func() bool
	// askNext is where a step has sent the operator.
	askNext *e2e.Pod

	broughtBack  bool
	certificates int
}

func (o *operator) follow(steps []diagnosis.Step) error {
	for _, s := range steps {
		o.T.Logf("%s %v %s %q", time.Now().Format(time.TimeOnly), s.On, s.Text, s.Commands)
		if len(s.On) == 0 {
			if err := o.takeGeneralStep(s); err != nil {
				return err
			}
		}
		for _, label := range s.On {
			if err := o.take(s, o.named(label)); err != nil {
				return fmt.Errorf("on %s, %q: %w", label, s.Text, err)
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

func (o *operator) takeGeneralStep(s diagnosis.Step) error {
	var number int
	scans := func(format string) bool {
		_, err := fmt.Sscanf(s.Text, format, &number)
		return err == nil
	}
	switch {
	case s.LosesData:
	case strings.Contains(s.Text, "run this where the CA's key is"):
		return (&e2e.Pod{Node: o.CA, Deployment: o.Deployment}).Try(strings.Join(s.Commands, "\n"))
	case strings.HasPrefix(s.Text, "If any of them is back, stop here"):
		if o.broughtBack {
			return errAskAgain
		}
	case scans("Wait %d s, and run doctor again"):
		for end := time.Now().Add(time.Duration(number) * time.Second); o.saysTheSame != nil && time.Now().Before(end); {
			const lookEvery = 3 * time.Second
			time.Sleep(lookEvery)
			if !o.saysTheSame() {
				return errAskAgain
			}
		}
	case scans("Start %d more server"):
		stopped := slices.DeleteFunc(slices.Clone(o.Pods), func(p *e2e.Pod) bool {
			return p.IsUp() || p.Successor != nil || p.Settings["server"] != true
		})
		for _, p := range stopped[:min(number, len(stopped))] {
			if strings.Contains(s.Text, "First keep a copy of any raft directory") && p.HasRaftData() {
				p.Shell("cp -Rp data/raft data/raft-$$").Exits(0)
			}
			p.StartIfDown()
		}
	default:
		return fmt.Errorf("this step names no agent: %s", s.Text)
	}
	return nil
}

func (o *operator) take(s diagnosis.Step, p *e2e.Pod) error {
	says := func(words string) bool { return strings.Contains(s.Text, words) }
	setting := regexp.MustCompile(`^(remove bootstrap, and )?set (\w+) = (.*)\.$`).FindStringSubmatch(s.Text)
	switch {
	case says("if it has raft data") && !p.HasRaftData():
	case len(s.Commands) > 0:
		return o.runCommands(s, p)
	case says("run doctor there"):
		o.askNext = p
		return errAskAgain
	case setting != nil:
		p.Settings[setting[2]] = json.RawMessage(setting[3])
		if setting[1] != "" {
			delete(p.Settings, "bootstrap")
		}
	case says("set encrypt, or the key file, to the gossip key of the other servers"):
		p.Settings["encrypt"] = o.Key
	case says("install a new certificate as its cert_file"):
		p.WriteFile("cert.pem", o.CA.ReadFile(fmt.Sprintf("dc1-server-consul-%d.pem", o.certificates)))
		p.WriteFile("key.pem", o.CA.ReadFile(fmt.Sprintf("dc1-server-consul-%d-key.pem", o.certificates)))
		o.certificates++
	case says("allow UDP port 8301 in and out"):
		return p.DropNothing()
	case says("mend the network to it") && p.IsUp():
		o.broughtBack = o.EndPartition() || o.broughtBack
	case says("if it runs, mend"):
	case says("if it has raft data, start the agent"):
		o.broughtBack = o.broughtBack || !p.IsUp()
		p.StartIfDown()
	case strings.HasPrefix(s.Text, "reload "):
		p.Signal(syscall.SIGHUP)
	case strings.HasPrefix(s.Text, "restart "):
		p.StopIfUp()
		p.StartIfDown()
	case strings.HasPrefix(s.Text, "stop "):
		p.StopIfUp()
	case strings.HasPrefix(s.Text, "start the agent"):
		if entry := regexp.MustCompile(`join entry that leads to ([\d.]+:\d+)`).FindStringSubmatch(s.Text); entry != nil {
			p.Settings["retry_join"] = []string{entry[1], e2e.Service}
		}
		p.StartIfDown()
	default:
		return errors.New("the test cannot follow this step")
	}
	return nil
}

// runCommands also sees to it that they reach the agent that the step names.
func (o *operator) runCommands(s diagnosis.Step, p *e2e.Pod) error {
	script := strings.Join(s.Commands, "\n")
	// The blanks, as the fix explains them.
	filled := "DATA_DIR=" + o.Home + "/data\nAGENT_HTTP=http://" + p.HTTPAddr() + "\n" + script
	if strings.Contains(s.Text, "until it exits with 0") {
		return rig.Poll(o.RepeatsFor, time.Second, func() error { return p.Try(filled) })
	}
	others := slices.DeleteFunc(o.Running(), func(other *e2e.Pod) bool { return other == p })
	err := p.Try(filled)
	if strings.Contains(script, "consul leave") {
		select {
		case <-p.Done():
			err = nil // Consul may exit before it has replied
		case <-time.After(10 * time.Second):
		}
	}
	if i := slices.IndexFunc(others, func(other *e2e.Pod) bool { return !other.IsUp() }); i >= 0 {
		o.T.Fatalf("a command for %s has ended %s: %s", p.Name, others[i].Name, script)
	}
	if err == nil && strings.Contains(script, "snapshot save") && !backups(p, "*.snap").hold(p.Marker) {
		o.T.Fatalf("the snapshot of %s is not of its own cluster: %s", p.Name, script)
	}
	return err
}
