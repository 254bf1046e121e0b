//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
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

// step is a numbered step of a printed fix.
type step struct {
	on       []*patient
	text     string
	commands []string
}

func (wd *ward) readSteps(printed string) (steps []step) {
	numbered := regexp.MustCompile(`^\d+\. (?:On (.*?): )?(.*)`)
	_, fix, _ := strings.Cut(printed, "To fix it")
	for _, line := range strings.Split(fix, "\n") {
		if command, indented := strings.CutPrefix(line, "       "); indented {
			steps[len(steps)-1].commands = append(steps[len(steps)-1].commands, command)
		} else if match := numbered.FindStringSubmatch(line); match != nil {
			addrs := regexp.MustCompile(`10\.77\.0\.\d+`).FindAllString(match[1], -1)
			unnamed := func(p *patient) bool { return !slices.Contains(addrs, p.Addr.String()) }
			steps = append(steps, step{on: slices.DeleteFunc(slices.Clone(wd.patients), unnamed), text: match[2]})
		}
	}
	return steps
}

// follow does what doctor printed, and nothing else. Commands go to a shell as
// they are. A sentence that it cannot act on fails the test.
func (wd *ward) follow(printed string) {
	wd.t.Helper()
	for _, s := range wd.readSteps(printed) {
		switch {
		case strings.HasPrefix(s.text, "DATA CAN BE LOST."):
		case strings.Contains(s.text, "run this where the CA's key is"):
			for _, command := range s.commands {
				(&patient{node: wd.ca, ward: wd}).sh(command).exits(0)
			}
		case strings.HasPrefix(s.text, "Start 1 more server") && strings.Contains(s.text, wd.spare.Name):
			wd.start(wd.spare)
		case len(s.on) == 0:
			wd.t.Fatalf("this step names no agent: %s", s.text)
		}
		for i, p := range s.on {
			p.act(s, i)
		}
	}
}

// act does a step on the agent that it names in place number turn.
func (p *patient) act(s step, turn int) {
	wd := p.ward
	wd.t.Helper()
	says := func(start string) bool { return strings.HasPrefix(s.text, start) }
	setting := regexp.MustCompile(`^set (\w+) = (.*)\.$`).FindStringSubmatch(s.text)
	var port int
	switch {
	case says("wait until this exits with 0"):
		wd.ends(0, func() *node { return p.sh(s.commands[0]) })
	case strings.Contains(s.text, "Once there is a leader, make the agent leave and start it again"):
		if says("if it has the name of a server that was lost") && !slices.ContainsFunc(wd.patients, func(o *patient) bool { return o != p && o.Name == p.Name }) {
			return
		}
		p.tool(nil, "wait").exits(0)
		p.gets(0, s.commands[0])
		p.exits(0)
		wd.start(p)
	case len(s.commands) > 0:
		p.sh(strings.Join(s.commands, "\n")).exits(0)
	case setting != nil:
		p.settings[setting[1]] = json.RawMessage(setting[2])
	case says("set encrypt, or the key file, to the gossip key of the other servers"):
		p.settings["encrypt"] = wd.key
	case says("install the certificate as " + wd.home + "/cert.pem, and its key as " + wd.home + "/key.pem"):
		p.write("cert.pem", wd.ca.read(fmt.Sprintf("dc1-server-consul-%d.pem", turn)))
		p.write("key.pem", wd.ca.read(fmt.Sprintf("dc1-server-consul-%d-key.pem", turn)))
	case says("restart the agent"):
		p.stop()
		wd.start(p)
	case says("stop all of these agents."):
		p.stop()
	case says("start the agent"):
		wd.start(p)
		p.logs("Synced with")
	default:
		if _, err := fmt.Sscanf(s.text, "allow UDP port %d in and out", &port); err != nil || port != 8301 {
			wd.t.Fatalf("the test cannot follow this step: %s", s.text)
		}
		must(wd.t, p.DropNothing())
	}
}

// cures follows the fix. The cluster must then be healthy, in doctor's eyes too.
func (p *patient) cures(printed string) {
	p.w.t.Helper()
	p.ward.follow(printed)
	p.ward.well(p.ward.running()...)
	p.w.ends(0, func() *node { return p.doctor("--strict") }, "may fail")
}
