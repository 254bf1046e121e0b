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
	addrs   [3]netip.Addr
	servers [3]*rig.Process
	agents  [3]rig.API
	shown   [3]int
}

func run(ctx context.Context) (err error) {
	d := &demo{}
	if d.dir, err = os.MkdirTemp("", "consul-init-demo"); err != nil {
		return err
	}
	defer os.RemoveAll(d.dir)
	if d.tools, err = rig.FindTools(d.dir); err != nil {
		return err
	}
	if d.dns, err = rig.ListenDNS("127.0.0.1:0"); err != nil {
		return err
	}
	defer d.dns.Close()
	defer func() {
		for _, server := range d.servers {
			if server != nil {
				server.Kill()
			}
		}
	}()

	fmt.Printf("Three Consul %s servers with an encrypted gossip pool. They share this host's boot_id,\n", d.tools.ConsulVersion())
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

// form starts one server alone, so that only DNS can open its gate.
func (d *demo) form(ctx context.Context) error {
	for i := range d.addrs {
		d.addrs[i] = netip.AddrFrom4([4]byte{127, 0, 0, byte(11 + i)})
	}
	fmt.Println("\nserver-a starts first. With nobody to answer, it waits for ten good lookups in a row.")
	if err := errors.Join(os.WriteFile(d.keyFile(), []byte(rig.NewKey(32)), 0o600), d.start(0, d.addrs[0])); err != nil {
		return err
	}
	if err := d.flap(ctx); err != nil {
		return err
	}
	fmt.Println("\nThe other two start.")
	if err := errors.Join(d.start(1, d.addrs[1]), d.start(2, d.addrs[2])); err != nil {
		return err
	}
	return d.followUntilHealthy(ctx)
}

func name(i int) string { return fmt.Sprintf("server-%c", 'a'+i) }

func (d *demo) start(i int, addr netip.Addr) (err error) {
	// The ports are not Consul's usual ones, which an agent on this host may hold.
	d.servers[i], err = rig.Start(rig.Command(d.tools.ConsulInit, "run",
		"--nameserver", d.dns.Addr, "--peer", service+".", "--gossip-key-file", d.keyFile(), "--",
		d.tools.Consul, "agent", "-server", "-bootstrap-expect=3", "-disable-host-node-id=false", rig.QuietAndQuick,
		"-node="+name(i), "-data-dir="+filepath.Join(d.dir, name(i)), "-bind="+addr.String(), "-client="+addr.String(),
		"-server-port=18300", "-serf-lan-port=18301", "-serf-wan-port=18302", "-http-port=18500", "-dns-port=18600"))
	d.addrs[i], d.agents[i], d.shown[i] = addr, rig.NewAPI(addr.String()+":18500", &http.Transport{}), 0
	return err
}

// move kills a server that is not the leader, and starts it at a new address, as Kubernetes replaces a pod.
func (d *demo) move(ctx context.Context) error {
	leader, err := d.agents[0].Status().Leader()
	if err != nil {
		return err
	}
	i, to := 2, netip.AddrFrom4([4]byte{127, 0, 0, 21})
	if strings.HasPrefix(leader, d.addrs[i].String()+":") {
		i = 1
	}
	fmt.Printf("\nKilling %s, and starting it again at %v. Plain Consul would refuse it for about a minute.\n", name(i), to)
	d.servers[i].Kill()
	addrs := d.addrs
	addrs[i] = to
	d.dns.Serve(rig.Records(service, addrs[:]...))
	started := time.Now()
	if err := d.start(i, to); err != nil {
		return err
	}
	if err := d.followUntilHealthy(ctx); err != nil {
		return err
	}
	fmt.Printf("\n%s is back, and votes, after %.1f s.\n", name(i), time.Since(started).Seconds())
	return d.printCluster()
}

func (d *demo) flap(ctx context.Context) error {
	healthy := rig.Records(service, d.addrs[:]...)
	for _, phase := range []struct {
		what   string
		zone   rig.Zone
		length time.Duration
	}{
		{"does not exist yet", rig.Records(service), 500 * time.Millisecond},
		{"lists all three, for a moment", healthy, 400 * time.Millisecond},
		{"fails with SERVFAIL", rig.Failing, 600 * time.Millisecond},
		{"lists all three, for a moment", healthy, 400 * time.Millisecond},
		{"lists only server-a", rig.Records(service, d.addrs[0]), 600 * time.Millisecond},
		{"lists all three, and stays up", healthy, 0},
	} {
		fmt.Printf("\nDNS: %s %s\n", service, phase.what)
		d.dns.Serve(phase.zone)
		end := time.Now().Add(phase.length)
		if err := d.follow(ctx, func() bool { return time.Now().After(end) }); err != nil {
			return err
		}
	}
	return d.follow(ctx, func() bool { return d.servers[0].Logged("Consul agent running") })
}

func (d *demo) followUntilHealthy(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, errors.New("no cluster formed within a minute"))
	defer cancel()
	return d.follow(ctx, func() bool { return rig.Healthy(d.agents[:]...) == nil })
}

// follow prints consul-init's log lines until done.
func (d *demo) follow(ctx context.Context, done func() bool) error {
	for finished := false; !finished; time.Sleep(20 * time.Millisecond) {
		finished = done()
		for i, server := range d.servers {
			if server == nil {
				continue
			}
			running, output := server.Running(), server.Output()
			whole := strings.LastIndex(output, "\n") + 1
			for line := range strings.Lines(output[d.shown[i]:whole]) {
				if _, message, ours := strings.Cut(line, " consul-init: "); ours {
					fmt.Printf("  %s  %s", name(i), strings.ReplaceAll(message, d.dir, "…"))
				}
			}
			d.shown[i] = whole
			if !running {
				return fmt.Errorf("%s stopped:\n%s", name(i), output)
			}
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}

func (d *demo) printCluster() error {
	leader, err := d.agents[0].Status().Leader()
	if err != nil {
		return err
	}
	fmt.Printf("\nOne cluster. Leader: %s\n", leader)
	for i, agent := range d.agents {
		id, err := agent.NodeID()
		if err != nil {
			return err
		}
		fmt.Printf("  %s  %v  node ID %s\n", name(i), d.addrs[i], id)
	}
	return nil
}
