//go:build linux

package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/consul-init/consul-init/bootstrap"
	"github.com/consul-init/consul-init/test/rig"
)

const (
	service = "consul-server"
	// What the gate logs when it opens on proof.
	answered = "a peer of this cluster has answered"
	// patience bounds every wait. No test asserts a speed.
	patience = 90 * time.Second
)

var logTail = flag.Int("log-tail", 5000, "how many bytes of each host's log a failed test shows")

// world is one test's network.
type world struct {
	*rig.Net
	t *testing.T
}

func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	return newWorldAlone(t)
}

// newWorldAlone is for a test whose load would starve the others.
func newWorldAlone(t *testing.T) *world {
	t.Helper()
	dir, err := os.MkdirTemp("", "world")
	must(t, errors.Join(err, os.Chmod(dir, 0o755)))
	network, err := rig.NewNet(dir)
	must(t, err)
	t.Cleanup(func() {
		for _, h := range network.Hosts {
			if logs := h.Logs(); t.Failed() {
				head, tail := logs[:max(0, len(logs)-*logTail)], logs[max(0, len(logs)-*logTail):]
				t.Log(strings.Join(regexp.MustCompile(`.* consul-init[.:].*\n`).FindAllString(head, 200), "") + tail)
			}
		}
		network.Close()
		os.RemoveAll(dir)
	})
	return &world{network, t}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// node is a host, and the agent that it runs or will run.
type node struct {
	*rig.Host
	*rig.Process
	w     *world
	data  string
	args  []string
	env   []string
	user  *syscall.Credential
	stdin io.Reader
}

// bare is a node with no agent flags at all.
func (w *world) bare(name string) *node {
	w.t.Helper()
	h, err := w.AddHost(name)
	must(w.t, err)
	return &node{Host: h, w: w, data: filepath.Join(h.Dir, "data")}
}

func (w *world) node(name string, args ...string) *node {
	n := w.bare(name)
	n.args = append([]string{"-data-dir=" + n.data, "-client=0.0.0.0", rig.QuietAndQuick}, args...)
	return n
}

func (w *world) client(name string, args ...string) *node {
	return w.node(name, append([]string{"-retry-join=" + service}, args...)...)
}

func (w *world) servers(args ...string) (nodes []*node) {
	for i := range 3 {
		nodes = append(nodes, w.client(fmt.Sprint("server-", i), append([]string{"-server", "-bootstrap-expect=3"}, args...)...))
	}
	return nodes
}

// soleServer starts a cluster of one with plain Consul, and publishes it.
func (w *world) soleServer(args ...string) *node {
	w.t.Helper()
	n := w.node("server-0", append([]string{"-server", "-bootstrap"}, args...)...).plain()
	w.until("the server is in its catalog", func() error {
		if found, _, err := n.api().Catalog().Node(n.Name, nil); found == nil {
			return errors.Join(errors.New("not yet"), err)
		}
		return nil
	})
	w.publish(n)
	return n
}

func listing(nodes ...*node) rig.Zone {
	var hosts []*rig.Host
	for _, n := range nodes {
		hosts = append(hosts, n.Host)
	}
	return rig.Records(service+rig.Domain, rig.Addrs(hosts...)...)
}

func (w *world) publish(nodes ...*node) { w.DNS.Serve(listing(nodes...)) }

func (w *world) until(what string, condition func() error) {
	w.t.Helper()
	if err := rig.Until(patience, condition); err != nil {
		w.t.Fatalf("waiting until %s: %v", what, err)
	}
}

func (w *world) healthy(nodes ...*node) {
	w.t.Helper()
	agents := apis(nodes)
	w.until("the cluster is healthy", func() error { return rig.Healthy(agents...) })
}

// joined does not wait for autopilot to let a new server vote.
func (w *world) joined(nodes ...*node) {
	w.t.Helper()
	agents := apis(nodes)
	w.until("all have joined", func() error { return rig.Joined(agents...) })
}

func apis(nodes []*node) (agents []rig.API) {
	for _, n := range nodes {
		agents = append(agents, n.api())
	}
	return agents
}

func (n *node) api() rig.API { return n.w.Agent(n.Host) }

func (n *node) command(argv ...string) *exec.Cmd {
	cmd := rig.Command(argv...)
	cmd.Env, cmd.Dir, cmd.SysProcAttr.Credential = append(cmd.Env, n.env...), n.Dir, n.user
	cmd.Stdin = n.stdin
	return cmd
}

func (n *node) spawn(cmd *exec.Cmd) *rig.Process {
	n.w.t.Helper()
	p, err := n.Start(cmd)
	must(n.w.t, err)
	return p
}

func (n *node) start(argv ...string) *node {
	cmd := n.command(argv...)
	// A client of 1.7 with ACLs starts a goroutine just before it sets what that reads, and panics if another thread is quicker.
	if oldConsul && !slices.Contains(argv, "-server") {
		cmd.Env = append(cmd.Env, "GOMAXPROCS=1")
	}
	n.Process = n.spawn(cmd)
	return n
}

// plain starts Consul without consul-init.
func (n *node) plain(first ...string) *node {
	return n.start(slices.Concat([]string{tools.Consul, "agent"}, first, n.args)...)
}

func (n *node) wrapped(command string, flags ...string) []string {
	return slices.Concat([]string{tools.ConsulInit, command}, flags, []string{"--", tools.Consul, "agent"}, n.args)
}

func (n *node) run(flags ...string) *node     { return n.start(n.wrapped("run", flags...)...) }
func (n *node) prepare(flags ...string) *node { return n.start(n.wrapped("prepare", flags...)...) }

func (n *node) out() string { return filepath.Join(n.data, "consul-init", "agent.json") }

func (n *node) generated() (config bootstrap.Config) {
	n.w.t.Helper()
	must(n.w.t, json.Unmarshal([]byte(n.read(n.out())), &config))
	return config
}

// check returns the dry run's report and all that it printed.
func (n *node) check(flags ...string) (report bootstrap.Report, printed string) {
	n.w.t.Helper()
	var stdout bytes.Buffer
	cmd := n.command(n.wrapped("check", append([]string{"--format=json"}, flags...)...)...)
	cmd.Stdout = &stdout
	p := n.spawn(cmd)
	code := n.w.exitCode(p)
	printed = stdout.String() + p.Output()
	if err := json.Unmarshal(stdout.Bytes(), &report); err != nil || code != map[bool]int{true: 0, false: 78}[report.OK] {
		n.w.t.Fatalf("check exited with %d (%v):\n%s", code, err, printed)
	}
	return report, printed
}

// finds asserts a finding whose message, hint and source hold all of words.
func (n *node) finds(check string, status bootstrap.Status, words ...string) {
	n.w.t.Helper()
	report, printed := n.check()
	if !has(report, check, status, words...) {
		n.w.t.Fatalf("no %s finding of %s says %q:\n%s", status, check, words, printed)
	}
}

func has(report bootstrap.Report, check string, status bootstrap.Status, words ...string) bool {
	return slices.ContainsFunc(report.Findings, func(f bootstrap.Finding) bool {
		return f.Check == check && f.Status == status && holdsAll(f.String()+" "+f.Hint, words...)
	})
}

func holdsAll(text string, words ...string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

// drawsNoWarning asserts that a healthy configuration passes a strict check.
func (n *node) drawsNoWarning() bootstrap.Report {
	n.w.t.Helper()
	report, printed := n.check("--strict")
	if !report.OK {
		n.w.t.Fatalf("a healthy configuration drew a warning:\n%s", printed)
	}
	return report
}

func (w *world) exitCode(p *rig.Process) int {
	w.t.Helper()
	select {
	case <-p.Done():
	case <-time.After(patience):
		w.t.Fatalf("it is still running:\n%s", p.Output())
	}
	return p.State().ExitCode()
}

// exits asserts the exit code, and words of the last line.
func (n *node) exits(code int, words ...string) *node {
	n.w.t.Helper()
	got, output := n.w.exitCode(n.Process), strings.TrimSpace(n.Output())
	if last := output[strings.LastIndex(output, "\n")+1:]; got != code || !holdsAll(last, words...) {
		n.w.t.Fatalf("want exit code %d and a last line with %q, got %d:\n%s", code, words, got, output)
	}
	return n
}

// logs waits for text, in any letter case: Consul's changed between versions.
func (n *node) logs(text string) *node {
	n.w.t.Helper()
	var found bool
	n.w.until(fmt.Sprintf("%s logs %q", n.Name, text), func() error {
		running := n.Running()
		if found = strings.Contains(strings.ToLower(n.Output()), strings.ToLower(text)); !found && running {
			return errors.New("not yet")
		}
		return nil
	})
	if !found {
		n.w.t.Fatalf("%s ended without logging %q", n.Name, text)
	}
	return n
}

func (n *node) up() *node { n.w.t.Helper(); return n.logs("Consul agent running") }

func (n *node) stillAtTheGate() {
	n.w.t.Helper()
	if _, err := os.Stat(n.out()); err == nil || !n.Running() {
		n.w.t.Fatalf("%s has passed the gate", n.Name)
	}
}

func (n *node) id() string {
	n.w.t.Helper()
	id, err := n.api().NodeID()
	must(n.w.t, err)
	return id
}

func (n *node) stop() {
	n.Signal(syscall.SIGTERM)
	n.w.exitCode(n.Process)
}

func (n *node) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(n.Dir, name)
}

// write takes a path relative to the node's working directory, and returns it in full.
func (n *node) write(name, content string) string {
	n.w.t.Helper()
	path := n.path(name)
	must(n.w.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)))
	return path
}

func (n *node) read(name string) string {
	n.w.t.Helper()
	data, err := os.ReadFile(n.path(name))
	must(n.w.t, err)
	return string(data)
}

// files lists all below the node's directory, with sizes and times.
func (n *node) files() (list []string) {
	n.w.t.Helper()
	must(n.w.t, filepath.WalkDir(n.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			list = append(list, fmt.Sprint(path, info.Size(), info.ModTime(), info.Mode()))
		}
		return err
	}))
	return list
}

func each(nodes []*node, do func(*node)) {
	for _, n := range nodes {
		do(n)
	}
}
