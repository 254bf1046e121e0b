//go:build linux

package doctor

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

func TestDoctorHealthy(t *testing.T) {
	usuallySecured(t, func(d *e2e.Deployment) {
		servers := d.FormedOf("server", 3)
		client := d.AddPod("worker-1", nil)
		d.Start(client)
		d.WaitHealthyPods(d.Running()...)
		d.RepeatUntil(0, func() *e2e.Node {
			return servers[1].Doctor("--strict")
		}, "server-0  ", " leader ", " voter ", "leads 3 voters, among 4 live members; 1 may fail\n")
		d.RepeatUntil(0, func() *e2e.Node { return client.Doctor("--strict") }, "1 may fail")
		servers[1].AlertsNobody()
		client.AlertsNobody()
		servers[0].Doctor("--peers-json").Exits(78, "peers.json is not the cure")

		var report struct {
			Schema            int
			OK                bool
			Findings, Servers []json.RawMessage
		}
		asJSON := servers[0].Doctor("--format=json").Exits(0).Output()
		err := json.Unmarshal([]byte(asJSON), &report)
		if err != nil || report.Schema != 1 || !report.OK || len(report.Servers) != 3 || len(report.Findings) == 0 {
			d.T.Errorf("%v:\n%s", err, asJSON)
		}
		showsKey := d.Key != "" && strings.Contains(asJSON, d.Key)
		if showsKey || strings.Contains(asJSON, e2e.ManagementToken) {
			d.T.Error("a secret is shown")
		}
		d.RepeatUntil(0, func() *e2e.Node {
			return servers[0].Tool(nil, "doctor", "--", "consul", "agent", "-config-file=agent.json")
		}, "1 may fail")
		for _, p := range d.Running() {
			d.RepeatUntil(0, func() *e2e.Node { return p.Tool(nil, "probe", "--voter", e2e.ProbeTimeout) })
		}

		client.Kill()
		client.Doctor().Exits(69, "no Consul agent runs")
		client.Tool(nil, "doctor", "--", "consul", "agent", "-config-file=agent.json").Exits(69, "no agent answers")
	})
}

// The servers run behind `run`, so that the key and the peers are in the generated config alone.
func TestDoctorOddPeers(t *testing.T) {
	usuallyPlain(t, func(d *e2e.Deployment) {
		servers := d.AddServers("server", 3)
		keyFile := servers[0].WriteFile("key", cmp.Or(d.Key, rig.NewKey(32)))
		d.PublishPods(servers...)
		for _, s := range servers {
			delete(s.Settings, "encrypt")
			delete(s.Settings, "retry_join")
			s.Settings["disable_keyring_file"] = true
			s.Configure().Run("--gossip-key-file="+keyFile, "--peer="+e2e.Service, "--out="+s.Path("run/agent.json"))
		}
		d.WaitHealthyPods(servers...)

		babbler := d.AddPod("babbler", nil)
		mute := d.AddPod("mute", nil)
		mute.Listen(8301)
		listener := babbler.Listen(8301)
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				fmt.Fprint(conn, "HTTP/1.1 400 Bad Request\r\n\r\nFAIL")
				conn.Close()
			}
		}()
		d.PublishPods(d.Pods...)
		d.RepeatUntil(0, func() *e2e.Node { return servers[0].Doctor("--strict") }, "1 may fail",
			"could not check "+babbler.Addr.String()+": what answers",
			"could not check "+mute.Addr.String()+": it takes connections")

		d.PublishPods(servers...)
		if !strings.Contains(doctorOnATerminal(servers[0]), "\x1b[") ||
			strings.Contains(doctorOnATerminal(servers[0], "NO_COLOR=1"), "\x1b") {
			d.T.Error("a terminal gets colour unless NO_COLOR is set")
		}

		servers[1].Signal(syscall.SIGSTOP)
		servers[2].Signal(syscall.SIGSTOP)
		d.RepeatUntil(78, func() *e2e.Node {
			return servers[0].Doctor()
		}, "the cause is not known", "could not check server-2", "Do not recover")
		servers[2].Doctor().Exits(69, "gives no answer in time")
	})
}

func doctorOnATerminal(p *e2e.Pod, env ...string) string {
	t := p.T
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	e2e.Must(t, err)
	defer screen.Close()
	e2e.Must(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	e2e.Must(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	e2e.Must(t, err)
	cmd := p.Beside(env...).Command(e2e.Tools.ConsulInit, "doctor")
	cmd.Stdout = terminal
	p.Spawn(cmd)
	terminal.Close()
	shown, _ := io.ReadAll(screen) // it ends in an error once doctor has exited
	if !strings.Contains(string(shown), "SERVER") {
		t.Fatalf("the terminal shows %q", shown)
	}
	return string(shown)
}

func TestDoctorBesideADevAgent(t *testing.T) {
	w := e2e.NewWorld(t)
	n := w.Bare("laptop").Launch(e2e.Tools.Consul, "agent", "-dev", rig.QuietAndQuick)
	w.RepeatUntil(0, func() *e2e.Node {
		return n.Tool(nil, "doctor", "--strict")
	}, "laptop leads 1 voter", "0 may fail\n")
}

func TestDoctorGoesOnPastABrokenFile(t *testing.T) {
	w := e2e.NewWorld(t)
	n := w.Bare("host")
	n.WriteFile("conf/consul.hcl", fmt.Sprintf(`
		server = true
		bootstrap = true
		node_name = "mine"
		data_dir = %q
		encrypt = %q
		ports { serf_lan = 9301 }`, n.DataDir, e2e.Key32))
	n.Args = []string{"-config-dir=conf", rig.QuietAndQuick}
	n.Plain().WaitLog("New leader elected").WriteFile("conf/consul.hcl", "server = {")
	n.DoctorSays(0, "WARN config:", "consul.hcl", "mine leads 1 voter")
}
