//go:build linux

package doctor

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

// take takes a step beside one agent.
func (o *operator) take(s diagnosis.Step, p *e2e.Pod) error {
	switch s.Kind {
	case diagnosis.Copy:
		if p.HasRaftData() {
			return o.runCommands(s, p)
		}
	case diagnosis.Snapshot:
		return o.saveSnapshot(s, p)
	case diagnosis.Repeat:
		return rig.Poll(o.RepeatsFor, time.Second, func() error { return p.Try(o.script(s, p)) })
	case diagnosis.Ask:
		o.askNext = p
		return errAskAgain
	case diagnosis.Configure:
		return o.configure(s, p)
	case diagnosis.Command, diagnosis.Join, diagnosis.Recover, diagnosis.Restore:
		return o.runCommands(s, p)
	case diagnosis.Reload:
		p.Signal(syscall.SIGHUP)
	case diagnosis.Empty:
		if p.IsUp() {
			o.T.Fatalf("%s is emptied while it runs", p.Name)
		}
		return o.runCommands(s, p)
	case diagnosis.MendNetwork:
		if p.IsUp() {
			o.EndPartition()
			return p.DropNothing()
		}
	case diagnosis.BringBack:
		if p.IsUp() || p.HasRaftData() {
			o.startOrReconnect(p)
		}
	case diagnosis.Start:
		o.startOrReconnect(p)
	case diagnosis.StartEmpty:
		p.StartIfDown()
	case diagnosis.Stop, diagnosis.Restart:
		return o.stopOrRestart(s, p)
	case diagnosis.Leave:
		return o.leave(s, p)
	default:
		return errors.New("the test cannot follow this step")
	}
	return nil
}

func (o *operator) startOrReconnect(p *e2e.Pod) {
	if !p.IsUp() {
		p.StartIfDown()
		o.broughtBack = true
	} else if o.EndPartition() {
		o.broughtBack = true
	}
}

func (o *operator) stopOrRestart(s diagnosis.Step, p *e2e.Pod) error {
	if len(s.Commands) > 0 {
		if err := o.runCommands(s, p); err != nil {
			return err
		}
	}
	p.StopIfUp()
	if s.Kind == diagnosis.Restart {
		p.StartIfDown()
	}
	return nil
}

func (o *operator) leave(s diagnosis.Step, p *e2e.Pod) error {
	err := o.runCommands(s, p)
	select {
	case <-p.Done():
		return nil // Consul may exit before it has replied
	case <-time.After(10 * time.Second):
		return errors.Join(errors.New("the agent still runs"), err)
	}
}

func (o *operator) saveSnapshot(s diagnosis.Step, p *e2e.Pod) error {
	err := o.runCommands(s, p)
	if err == nil && !backups(p, "*.snap").hold(p.Marker) {
		o.T.Fatalf("the snapshot of %s is not of its own cluster: %s", p.Name, s.Commands)
	}
	return err
}

func (o *operator) configure(s diagnosis.Step, p *e2e.Pod) error {
	switch s.Setting {
	case "bootstrap_expect":
		count, err := strconv.Atoi(s.Value)
		p.Settings[s.Setting] = count
		delete(p.Settings, "bootstrap")
		return err
	case "datacenter":
		p.Settings[s.Setting] = s.Value
	case "retry_join":
		p.Settings[s.Setting] = []string{s.Value, e2e.Service}
	case "encrypt":
		p.Settings[s.Setting] = o.Key
	case "cert_file":
		p.WriteFile("cert.pem", o.CA.ReadFile(fmt.Sprintf("dc1-server-consul-%d.pem", o.certificates)))
		p.WriteFile("key.pem", o.CA.ReadFile(fmt.Sprintf("dc1-server-consul-%d-key.pem", o.certificates)))
		o.certificates++
	default:
		return errors.New("the test cannot change " + s.Setting)
	}
	return nil
}

// script has the commands as they are, after the blanks that the fix explains.
func (o *operator) script(s diagnosis.Step, p *e2e.Pod) string {
	return "DATA_DIR=" + o.Home + "/data\nAGENT_HTTP=http://" + p.HTTPAddr() + "\n" + strings.Join(s.Commands, "\n")
}

// runCommands also sees to it that they end no other agent than the one that the step names.
func (o *operator) runCommands(s diagnosis.Step, p *e2e.Pod) error {
	// A consul-init that has yet to start its agent may end by itself.
	others := slices.DeleteFunc(o.Running(), func(other *e2e.Pod) bool { return other == p || !other.HasStarted() })
	err := p.Try(o.script(s, p))
	for _, other := range others {
		if !other.IsUp() {
			o.T.Fatalf("a command for %s has ended %s: %s", p.Name, other.Name, s.Commands)
		}
	}
	return err
}
