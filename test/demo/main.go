//go:build unix

// Command demo starts three real Consul servers on loopback, behind a flapping
// nameserver, and shows consul-init bring them up as one cluster. It then kills
// one, and shows it back at a new address.
package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

const service = "consul-server.demo"

func main() {
	runtime.LockOSThread() // the servers die with the thread that started them
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

type demo struct {
	tools   rig.Tools
	dir     string
	dns     *rig.DNS
	servers []*server
}

type server struct {
	name string
	addr netip.Addr
	// process is nil until the server starts.
	process *rig.Process
	api     rig.API
	// shown is how many bytes of its output have been dealt with.
	shown int
}

func run(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "consul-init-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	tools, err := rig.FindTools(dir)
	if err != nil {
		return err
	}
	dns, err := rig.ListenDNS("127.0.0.1:0")
	if err != nil {
		return err
	}
	defer dns.Close()

	d := &demo{tools: tools, dir: dir, dns: dns, servers: []*server{
		{name: "server-a", addr: netip.MustParseAddr("127.0.0.11")},
		{name: "server-b", addr: netip.MustParseAddr("127.0.0.12")},
		{name: "server-c", addr: netip.MustParseAddr("127.0.0.13")},
	}}
	defer d.killServers()

	fmt.Printf("Three Consul %s servers with an encrypted gossip pool. They share this host's boot_id,\n",
		tools.ConsulVersion())
	fmt.Println("and -disable-host-node-id=false would give them all one node ID.")
	if err := d.form(ctx); err != nil {
		return err
	}
	if err := d.printCluster(); err != nil {
		return err
	}
	return d.move(ctx)
}

func (d *demo) keyFile() string { return filepath.Join(d.dir, "gossip.key") }

func (d *demo) killServers() {
	for _, s := range d.servers {
		if s.process != nil {
			s.process.Kill()
		}
	}
}

// form starts one server alone, so that only DNS can open its gate.
func (d *demo) form(ctx context.Context) error {
	fmt.Println("\nserver-a starts first. With nobody to answer, it waits for ten good lookups in a row.")
	if err := os.WriteFile(d.keyFile(), []byte(rig.NewKey(32)), 0o600); err != nil {
		return err
	}
	if err := d.start(d.servers[0]); err != nil {
		return err
	}
	if err := d.flap(ctx); err != nil {
		return err
	}

	fmt.Println("\nThe other two start.")
	for _, s := range d.servers[1:] {
		if err := d.start(s); err != nil {
			return err
		}
	}
	return d.followUntilHealthy(ctx)
}

func (d *demo) start(s *server) error {
	addr := s.addr.String()
	process, err := rig.Start(rig.Command(d.tools.ConsulInit, "run",
		"--nameserver", d.dns.Addr, "--peer", service+".", "--gossip-key-file", d.keyFile(), "--",
		d.tools.Consul, "agent", "-server", "-bootstrap-expect=3", "-disable-host-node-id=false", rig.QuietAndQuick,
		"-node="+s.name, "-data-dir="+filepath.Join(d.dir, s.name), "-bind="+addr, "-client="+addr,
		// The ports are not Consul's usual ones, which an agent on this host may hold.
		"-server-port=18300", "-serf-lan-port=18301", "-serf-wan-port=18302", "-http-port=18500", "-dns-port=18600"))
	if err != nil {
		return err
	}
	s.process = process
	s.api = rig.NewAPI(addr+":18500", &http.Transport{})
	s.shown = 0
	return nil
}

// move kills a server that is not the leader, and starts it at a new address, as Kubernetes replaces a pod.
func (d *demo) move(ctx context.Context) error {
	leader, err := d.servers[0].api.Status().Leader()
	if err != nil {
		return err
	}
	s := d.servers[2]
	if strings.HasPrefix(leader, s.addr.String()+":") {
		s = d.servers[1]
	}

	s.addr = netip.MustParseAddr("127.0.0.21")
	fmt.Printf("\nKilling %s, and starting it again at %v. Plain Consul would refuse it for about a minute.\n",
		s.name, s.addr)
	s.process.Kill()
	d.dns.Serve(listing(d.servers...))

	started := time.Now()
	if err := d.start(s); err != nil {
		return err
	}
	if err := d.followUntilHealthy(ctx); err != nil {
		return err
	}
	fmt.Printf("\n%s is back, and votes, after %.1f s.\n", s.name, time.Since(started).Seconds())
	return d.printCluster()
}

func listing(servers ...*server) rig.Zone {
	var addrs []netip.Addr
	for _, s := range servers {
		addrs = append(addrs, s.addr)
	}
	return rig.Records(service, addrs...)
}

// flap takes DNS through its faults, and returns once the first server's Consul runs.
func (d *demo) flap(ctx context.Context) error {
	first := d.servers[0]
	healthy := listing(d.servers...)
	for _, phase := range []struct {
		what   string
		zone   rig.Zone
		length time.Duration
	}{
		{what: "does not exist yet", zone: listing(), length: 500 * time.Millisecond},
		{what: "lists all three, for a moment", zone: healthy, length: 400 * time.Millisecond},
		{what: "fails with SERVFAIL", zone: rig.Failing, length: 600 * time.Millisecond},
		{what: "lists all three, for a moment", zone: healthy, length: 400 * time.Millisecond},
		{what: "lists only server-a", zone: listing(first), length: 600 * time.Millisecond},
		{what: "lists all three, and stays up", zone: healthy},
	} {
		fmt.Printf("\nDNS: %s %s\n", service, phase.what)
		d.dns.Serve(phase.zone)
		end := time.Now().Add(phase.length)
		if err := d.follow(ctx, func() bool { return time.Now().After(end) }); err != nil {
			return err
		}
	}
	return d.follow(ctx, func() bool { return first.process.Logged("Consul agent running") })
}

func (d *demo) followUntilHealthy(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, errors.New("no cluster formed within a minute"))
	defer cancel()
	var agents []rig.API
	for _, s := range d.servers {
		agents = append(agents, s.api)
	}
	return d.follow(ctx, func() bool { return rig.Healthy(agents...) == nil })
}

// follow prints consul-init's log lines until done.
func (d *demo) follow(ctx context.Context, done func() bool) error {
	for {
		// Asking first means that the lines which led up to the answer are printed too.
		finished := done()
		for _, s := range d.servers {
			if err := d.printNewLines(s); err != nil {
				return err
			}
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if finished {
			return nil
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// printNewLines returns an error if the server has stopped.
func (d *demo) printNewLines(s *server) error {
	if s.process == nil {
		return nil
	}
	running := s.process.Running()
	output := s.process.Output()

	endOfLastLine := strings.LastIndex(output, "\n") + 1
	for line := range strings.Lines(output[s.shown:endOfLastLine]) {
		if _, message, ours := strings.Cut(line, " consul-init: "); ours {
			fmt.Printf("  %s  %s", s.name, strings.ReplaceAll(message, d.dir, "…"))
		}
	}
	s.shown = endOfLastLine

	if !running {
		return fmt.Errorf("%s stopped:\n%s", s.name, output)
	}
	return nil
}

func (d *demo) printCluster() error {
	leader, err := d.servers[0].api.Status().Leader()
	if err != nil {
		return err
	}
	fmt.Printf("\nOne cluster. Leader: %s\n", leader)
	for _, s := range d.servers {
		id, err := s.api.NodeID()
		if err != nil {
			return err
		}
		fmt.Printf("  %s  %v  node ID %s\n", s.name, s.addr, id)
	}
	return nil
}
