package running

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/internal/consul/datadir"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

// standIn is the program name of the processes that play an agent. It is not
// "consul", because the tests of other packages would then find an agent on this host.
const standIn = "stand-in"

func TestMain(m *testing.M) {
	if os.Args[0] == standIn {
		fmt.Println("started")
		_, _ = io.Copy(io.Discard, os.Stdin) // it runs until the test closes its input
		return
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startAgent starts a process in dir that keeps the given files open, and returns it as /proc shows it.
func startAgent(t *testing.T, dir string, open []*os.File, args ...string) Process {
	t.Helper()
	program, err := os.Executable()
	must(t, err)
	cmd := &exec.Cmd{Path: program, Args: append([]string{standIn, "agent"}, args...), Dir: dir, ExtraFiles: open}
	input, err := cmd.StdinPipe()
	must(t, err)
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { must(t, errors.Join(input.Close(), cmd.Wait())) })
	_, err = bufio.NewReader(output).ReadString('\n')
	must(t, err)

	for _, p := range processesWith(func(command []string) bool { return command[0] == standIn }) {
		if p.PID == cmd.Process.Pid {
			return p
		}
	}
	t.Fatal("the process was not found")
	return Process{}
}

func TestWhichCommandsAreAgents(t *testing.T) {
	for command, want := range map[string]bool{
		"consul agent":                    true,
		"/opt/bin/consul-1.14 agent -dev": true,
		"consul":                          false,
		"consul members":                  false,
		"consul-init run -- consul agent": false,
		"consul-init agent -server":       false,
		"/opt/consul/nomad agent":         false,
	} {
		if got := isAgent(strings.Fields(command)); got != want {
			t.Errorf("isAgent(%q) = %v", command, got)
		}
	}
}

func TestACommandLineIsReadWordForWord(t *testing.T) {
	p := startAgent(t, t.TempDir(), nil, "-node", "two words", "")
	if want := []string{standIn, "agent", "-node", "two words", ""}; !slices.Equal(p.Command, want) {
		t.Errorf("got %q, want %q", p.Command, want)
	}
}

func TestPathsStartInTheAgentsDirectory(t *testing.T) {
	dir := t.TempDir()
	const config = `{"node_name": "web-1", "data_dir": "data", "bind_addr": "127.0.0.1",
		"node_id": "AAAAAAAA-0000-0000-0000-000000000001", "addresses": {"http": "unix://api.sock"},
		"ca_file": "ca.pem", "verify_outgoing": true}`
	must(t, os.WriteFile(filepath.Join(dir, "agent.json"), []byte(config), 0o600))
	p := startAgent(t, dir, nil, "-config-file=agent.json")
	p.Command[0] = "consul"

	found, err := findAmong([]Process{p})
	must(t, err)
	moved, err := found.With([]string{"-datacenter=east"})
	must(t, err)

	for _, c := range []struct{ what, got, want string }{
		{"name", found.Config.NodeName.V, "web-1"},
		{"ID", found.ID(), "aaaaaaaa-0000-0000-0000-000000000001"},
		{"data directory", found.Path(found.Config.DataDir.V), filepath.Join(dir, "data")},
		{"API", found.Endpoint(found.Path).URL, "unix://" + filepath.Join(dir, "api.sock")},
		{"CA", found.RPC().TLS.CAFile, filepath.Join(dir, "ca.pem")},
		{"name with another flag", moved.Config.NodeName.V, "web-1"},
		{"datacenter with another flag", moved.Config.Datacenter.V, "east"},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %q, want %q", c.what, c.got, c.want)
		}
	}
}

func TestPathsOfAnAgentInAnotherContainer(t *testing.T) {
	at := place{dir: "/consul", root: t.TempDir()}
	must(t, os.Mkdir(at.root+"/consul", 0o700))
	must(t, os.WriteFile(at.root+"/consul/agent.json", []byte(`{"node_name": "inside"}`), 0o600))

	found, err := readInstance([]string{"consul", "agent", "-bind=127.0.0.1", "-config-dir=."}, at)
	must(t, err)
	if got := found.Config.NodeName.V; got != "inside" {
		t.Errorf("the name is %q", got)
	}
	if got := found.Absolute("data"); got != "/consul/data" {
		t.Errorf("a shell beside the agent is given %q", got)
	}
	if got := found.Path("/etc/ca.pem"); got != at.root+"/etc/ca.pem" {
		t.Errorf("this process is given %q", got)
	}
	if got := found.Path(""); got != "" {
		t.Errorf("a path that is not set becomes %q", got)
	}
}

func TestNoAgentAndSeveral(t *testing.T) {
	_, err := findAmong(nil)
	if failure, ok := errors.AsType[*exit.Error](err); !ok || failure.Code != exit.Unavailable {
		t.Errorf("with no agent: %v", err)
	}

	_, err = findAmong([]Process{{PID: 7}, {PID: 12}})
	failure, ok := errors.AsType[*exit.Error](err)
	if !ok || failure.Code != exit.Usage || !strings.HasSuffix(failure.Cause, "PIDs 7, 12") {
		t.Errorf("with two agents: %v", err)
	}
}

func requestFor(args ...string) agent.Request {
	return agent.Request{Command: append([]string{"consul", "agent"}, args...)}
}

func TestTheOutgoingAgentIsKnownByItsCommandLine(t *testing.T) {
	here := t.TempDir()
	t.Chdir(here)
	args := []string{"-bind=127.0.0.1", "-data-dir=data"}

	for _, c := range []struct {
		name, dir string
		args      []string
		want      bool
	}{
		{"the same", here, args, true},
		{"started by run", here, append([]string{"-config-file=generated.json"}, args...), true},
		{"another directory", t.TempDir(), args, false},
		{"other flags", here, []string{"-bind=127.0.0.1", "-data-dir=other"}, false},
	} {
		p := startAgent(t, c.dir, nil, c.args...)
		outgoing := findOutgoingAmong([]Process{p}, requestFor(args...))
		if got := outgoing.PID == p.PID; got != c.want {
			t.Errorf("%s: taken for the outgoing agent: %v", c.name, got)
		}
	}
}

func TestTheOutgoingAgentIsKnownByItsDataAndPort(t *testing.T) {
	dataDir := t.TempDir()
	must(t, os.MkdirAll(filepath.Dir(datadir.SerfSnapshot(dataDir)), 0o700))
	snapshot, err := os.Create(datadir.SerfSnapshot(dataDir))
	must(t, err)
	defer snapshot.Close()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	defer listener.Close()
	socket, err := listener.File()
	must(t, err)
	defer socket.Close()
	addr := netip.MustParseAddrPort(listener.Addr().String())

	onlyData := startAgent(t, dataDir, []*os.File{snapshot})
	onlyPort := startAgent(t, dataDir, []*os.File{socket})
	both := startAgent(t, dataDir, []*os.File{snapshot, socket})
	request := requestFor("-bind=127.0.0.1", "-data-dir="+dataDir, fmt.Sprint("-serf-lan-port=", addr.Port()))
	outgoing := findOutgoingAmong([]Process{onlyData, onlyPort, both}, request)
	if outgoing.PID != both.PID {
		t.Fatalf("found PID %d, want %d", outgoing.PID, both.PID)
	}

	next, err := Find(request.Command)
	must(t, err)
	at := func(name string, addr netip.AddrPort) diagnosis.ObservedAgent {
		return diagnosis.ObservedAgent{Member: diagnosis.Member{Name: name, Addr: addr}}
	}
	agents := []diagnosis.ObservedAgent{at("successor", addr), at("outgoing", addr), at("peer", netip.MustParseAddrPort("127.0.0.2:1"))}
	left := outgoing.LeftOut(next.Local, diagnosis.Cluster{Agents: agents}).Agents
	if len(left) != 2 || left[0].Name != "successor" || left[1].Name != "peer" {
		t.Errorf("without the outgoing agent the cluster is %+v", left)
	}
}
