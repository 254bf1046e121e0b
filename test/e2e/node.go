//go:build linux

package e2e

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/consul-init/consul-init/test/rig"
)

// Node is a host, and the agent that it runs or will run.
type Node struct {
	*rig.Host
	*rig.Process
	World   *World
	T       *testing.T
	DataDir string
	Args    []string
	Env     []string
	User    *syscall.Credential
	Stdin   io.Reader
}

// Command returns a command that runs with the node's directory, variables and user.
func (n *Node) Command(argv ...string) *exec.Cmd {
	cmd := rig.Command(argv...)
	cmd.Env = append(cmd.Env, "GORACE="+n.World.races.Options())
	cmd.Env = append(cmd.Env, n.Env...)
	cmd.Dir = n.Dir
	cmd.SysProcAttr.Credential = n.User
	cmd.Stdin = n.Stdin
	return cmd
}

// Spawn starts cmd on the host, and leaves n.Process as it is.
func (n *Node) Spawn(cmd *exec.Cmd) *rig.Process {
	n.T.Helper()
	p, err := n.Start(cmd)
	Must(n.T, err)
	return p
}

// Launch starts any program on the host, and makes it n.Process.
func (n *Node) Launch(argv ...string) *Node {
	cmd := n.Command(argv...)
	// A client of 1.7 with ACLs starts a goroutine just before it sets what that reads,
	// and panics if another thread is quicker.
	if OldConsul && !slices.Contains(argv, "-server") {
		cmd.Env = append(cmd.Env, "GOMAXPROCS=1")
	}
	n.Process = n.Spawn(cmd)
	return n
}

// Plain starts Consul without consul-init.
func (n *Node) Plain(first ...string) *Node {
	return n.Launch(slices.Concat([]string{Tools.Consul, "agent"}, first, n.Args)...)
}

// Wrapped returns the command line of a consul-init command with the node's agent after it.
func (n *Node) Wrapped(command string, flags ...string) []string {
	return slices.Concat([]string{n.World.ConsulInit, command}, flags, []string{"--", Tools.Consul, "agent"}, n.Args)
}

// Run starts the agent behind consul-init run.
func (n *Node) Run(flags ...string) *Node { return n.Launch(n.Wrapped("run", flags...)...) }

// Prepare starts consul-init prepare for the agent.
func (n *Node) Prepare(flags ...string) *Node { return n.Launch(n.Wrapped("prepare", flags...)...) }

// Beside is the same host, for a second process.
func (n *Node) Beside(env ...string) *Node {
	other := *n
	other.Env = env
	return &other
}

// Tool runs consul-init beside the node's agent.
func (n *Node) Tool(env []string, args ...string) *Node {
	return n.Beside(append(env, "TMPDIR="+n.Dir)...).Launch(append([]string{n.World.ConsulInit}, args...)...)
}

// ProbeTimeout is a flag for probe, since a busy test machine needs longer than the default.
const ProbeTimeout = "--timeout=20s"

// DoctorSays repeats doctor until it exits with code and has printed words.
func (n *Node) DoctorSays(code int, words ...string) {
	n.T.Helper()
	n.World.RepeatUntil(code, func() *Node { return n.Tool(nil, "doctor") }, words...)
}

// Stop sends SIGTERM, and waits for the end.
func (n *Node) Stop() {
	n.Signal(syscall.SIGTERM)
	n.World.ExitCode(n.Process)
}

// Moved kills the agent as a pod dies, and returns its successor at a new address, with its disk.
func (n *Node) Moved() *Node {
	n.T.Helper()
	n.Kill()
	Must(n.T, n.Unplug())
	next := n.World.Node(n.Name, n.Args[3:]...)
	Must(n.T, os.Rename(n.DataDir, next.DataDir))
	return next
}

// Wiped kills the agent, and removes its data directory.
func (n *Node) Wiped() *Node {
	n.Kill()
	Must(n.T, os.RemoveAll(n.DataDir))
	return n
}

// WithEmptyDataDir makes the data directory again, after Wiped.
func (n *Node) WithEmptyDataDir() *Node {
	Must(n.T, os.Mkdir(n.DataDir, 0o755))
	return n
}

// ProcFile returns the path of a file in /proc for the node's process.
func ProcFile(n *Node, name string) string { return fmt.Sprintf("/proc/%d/%s", n.PID(), name) }

// Argv returns the present command line of the node's process.
func (n *Node) Argv() []string {
	return strings.Split(strings.TrimSuffix(n.ReadFile(ProcFile(n, "cmdline")), "\x00"), "\x00")
}

// Listen has the test itself hold a TCP port on the host.
func (n *Node) Listen(port int) net.Listener {
	n.T.Helper()
	var listener net.Listener
	Must(n.T, n.Do(func() (err error) {
		listener, err = net.Listen("tcp", fmt.Sprint(":", port))
		return err
	}))
	n.T.Cleanup(func() { listener.Close() })
	return listener
}
