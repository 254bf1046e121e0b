//go:build linux

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/test/rig"
)

// errAskAgain ends a fix early, where its own steps say so.
var errAskAgain = errors.New("the fix says to run doctor again")

// operator does what the steps of a fix say. Commands go to a shell as they are.
type operator struct {
	*ward
	// saysTheSame asks doctor again. Without it a wait is not sat out.
	saysTheSame func() bool
	// askNext is where a step has sent the operator.
	askNext *patient

	broughtBack  bool
	certificates int
}

func (o *operator) follow(steps []diagnosis.Step) error {
	for _, s := range steps {
		o.t.Logf("%s %v %s %q", time.Now().Format(time.TimeOnly), s.On, s.Text, s.Commands)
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
func (o *operator) named(label string) *patient {
	addr := regexp.MustCompile(`10\.77\.0\.\d+`).FindString(label)
	for _, p := range slices.Backward(o.patients) {
		if p.Addr.String() == addr {
			for p.successor != nil {
				p = p.successor
			}
			return p
		}
	}
	o.t.Fatalf("there is no agent %q", label)
	return nil
}

func (o *operator) takeGeneralStep(s diagnosis.Step) error {
	var number int
	scans := func(format string) bool { _, err := fmt.Sscanf(s.Text, format, &number); return err == nil }
	switch {
	case s.LosesData:
	case strings.Contains(s.Text, "run this where the CA's key is"):
		return (&patient{node: o.ca, ward: o.ward}).try(strings.Join(s.Commands, "\n"))
	case strings.HasPrefix(s.Text, "If any of them is back, stop here"):
		if o.broughtBack {
			return errAskAgain
		}
	case scans("Wait %d s, and run doctor again"):
		for end := time.Now().Add(time.Duration(number) * time.Second); o.saysTheSame != nil && time.Now().Before(end); {
			if time.Sleep(3 * time.Second); !o.saysTheSame() {
				return errAskAgain
			}
		}
	case scans("Start %d more server"):
		stopped := slices.DeleteFunc(slices.Clone(o.patients), func(p *patient) bool { return p.isUp() || p.successor != nil || p.settings["server"] != true })
		for _, p := range stopped[:min(number, len(stopped))] {
			if strings.Contains(s.Text, "First keep a copy of any raft directory") && p.hasRaftData() {
				p.sh("cp -Rp data/raft data/raft-$$").exits(0)
			}
			p.begin()
		}
	default:
		return fmt.Errorf("this step names no agent: %s", s.Text)
	}
	return nil
}

func (o *operator) take(s diagnosis.Step, p *patient) error {
	says := func(words string) bool { return strings.Contains(s.Text, words) }
	setting := regexp.MustCompile(`^(remove bootstrap, and )?set (\w+) = (.*)\.$`).FindStringSubmatch(s.Text)
	switch {
	case says("if it has raft data") && !p.hasRaftData():
	case len(s.Commands) > 0:
		return o.runCommands(s, p)
	case says("run doctor there"):
		o.askNext = p
		return errAskAgain
	case setting != nil:
		if p.settings[setting[2]] = json.RawMessage(setting[3]); setting[1] != "" {
			delete(p.settings, "bootstrap")
		}
	case says("set encrypt, or the key file, to the gossip key of the other servers"):
		p.settings["encrypt"] = o.key
	case says("install a new certificate as its cert_file"):
		p.write("cert.pem", o.ca.read(fmt.Sprintf("dc1-server-consul-%d.pem", o.certificates)))
		p.write("key.pem", o.ca.read(fmt.Sprintf("dc1-server-consul-%d-key.pem", o.certificates)))
		o.certificates++
	case says("allow UDP port 8301 in and out"):
		return p.DropNothing()
	case says("mend the network to it") && p.isUp():
		o.broughtBack = o.mendTheNetwork() || o.broughtBack
	case says("if it runs, mend"):
	case says("if it has raft data, start the agent"):
		o.broughtBack = o.broughtBack || !p.isUp()
		p.begin()
	case strings.HasPrefix(s.Text, "restart "):
		p.halt()
		p.begin()
	case strings.HasPrefix(s.Text, "stop "):
		p.halt()
	case strings.HasPrefix(s.Text, "start the agent"):
		if entry := regexp.MustCompile(`join entry that leads to ([\d.]+:\d+)`).FindStringSubmatch(s.Text); entry != nil {
			p.settings["retry_join"] = []string{entry[1], service}
		}
		p.begin()
	default:
		return errors.New("the test cannot follow this step")
	}
	return nil
}

// runCommands also sees to it that they reach the agent that the step names.
func (o *operator) runCommands(s diagnosis.Step, p *patient) error {
	script := strings.Join(s.Commands, "\n")
	// The blanks, as the fix explains them.
	filled := "DATA_DIR=" + o.home + "/data\nAGENT_HTTP=http://" + p.httpAddr() + "\n" + script
	if strings.Contains(s.Text, "until it exits with 0") {
		return rig.Poll(o.repeatsFor, time.Second, func() error { return p.try(filled) })
	}
	others := slices.DeleteFunc(o.running(), func(other *patient) bool { return other == p })
	err := p.try(filled)
	if strings.Contains(script, "consul leave") {
		select {
		case <-p.Done():
			err = nil // Consul may exit before it has replied
		case <-time.After(10 * time.Second):
		}
	}
	if i := slices.IndexFunc(others, func(other *patient) bool { return !other.isUp() }); i >= 0 {
		o.t.Fatalf("a command for %s has ended %s: %s", p.Name, others[i].Name, script)
	}
	if err == nil && strings.Contains(script, "snapshot save") && !p.backups("*.snap").hold(p.founding) {
		o.t.Fatalf("the snapshot of %s is not of its own cluster: %s", p.Name, script)
	}
	return err
}

func (p *patient) try(command string) error {
	if n := p.sh(command); p.w.exitCode(n.Process) != 0 {
		return errors.New(n.Output())
	}
	return nil
}

func (p *patient) hasRaftData() bool {
	_, err := os.Stat(filepath.Join(p.data, "raft"))
	return err == nil && !p.lostData
}

func (p *patient) isUp() bool { return p.Process != nil && p.Running() }

func (p *patient) halt() {
	if p.isUp() {
		p.stop()
	}
}

// begin starts the agent unless it runs, and gives it a moment to join.
func (p *patient) begin() {
	if p.isUp() {
		return
	}
	p.ward.start(p)
	p.lostData = false
	_ = rig.Until(3*time.Second, func() error {
		if !p.Logged("Synced with") {
			return errors.New("it may have nobody to join")
		}
		return nil
	})
}

// httpAddr is where the agent's API is, from its own host.
func (p *patient) httpAddr() string {
	host, port := "127.0.0.1", 8500
	if p.settings["client_addr"] == p.Addr.String() {
		host = p.Addr.String()
	}
	if ports, _ := p.settings["ports"].(settings); ports["http"] != nil {
		port, _ = ports["http"].(int)
	}
	return host + ":" + strconv.Itoa(port)
}
