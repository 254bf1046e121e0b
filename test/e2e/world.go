//go:build linux

package e2e

import (
	"errors"
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

const (
	// Service is the name that agents join. Publish says what it resolves to.
	Service = "consul-server"
	// PeerAnswered is what the gate logs when it opens on proof.
	PeerAnswered = "a peer of this cluster has answered"
	// FullSync is what an agent logs, at debug level, when it swaps its whole state with a member of the LAN pool.
	FullSync = "lan: memberlist: Initiating push/pull sync"
	// Patience bounds every wait. No test asserts a speed.
	Patience = 90 * time.Second
)

var logTail = flag.Int("log-tail", 5000, "how many bytes of each host's log a failed test shows")

// World is one test's network.
type World struct {
	*rig.Net
	T *testing.T
	// ConsulInit is the build that the nodes run. It starts as Tools.ConsulInit.
	ConsulInit string

	races rig.RaceLog
}

// NewWorld returns a network for t, which runs in parallel with other tests.
func NewWorld(t *testing.T) *World {
	t.Helper()
	t.Parallel()
	takeSlots(t, 1)
	return newWorld(t)
}

// NewWorldAlone is for a test whose load would starve the others.
func NewWorldAlone(t *testing.T) *World {
	t.Helper()
	takeSlots(t, *slots)
	return newWorld(t)
}

func newWorld(t *testing.T) *World {
	t.Helper()
	dir, err := os.MkdirTemp("", "world")
	Must(t, errors.Join(err, os.Chmod(dir, 0o755)))
	races, err := rig.NewRaceLog(dir)
	Must(t, err)
	network, err := rig.NewNet(dir)
	Must(t, err)

	w := &World{Net: network, T: t, ConsulInit: Tools.ConsulInit, races: races}
	t.Cleanup(func() {
		if t.Failed() {
			w.showLogs()
		}
		network.Close()
		if err := races.Err(); err != nil {
			t.Error(err)
		}
		os.RemoveAll(dir)
	})
	return w
}

var consulInitLine = regexp.MustCompile(`.* consul-init[.:].*\n`)

// showLogs prints the end of each host's log, and what consul-init said before that.
func (w *World) showLogs() {
	for _, h := range w.Hosts {
		logs := h.Logs()
		cut := max(0, len(logs)-*logTail)
		w.T.Log(strings.Join(consulInitLine.FindAllString(logs[:cut], 200), "") + logs[cut:])
	}
}

// Must ends the test if err is not nil.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// BothWays plays one set-up with plain Consul and behind run. It must come out right in both.
func BothWays(t *testing.T, play func(w *World, start func(*Node))) {
	t.Parallel()
	t.Run("plain", func(t *testing.T) { play(NewWorld(t), AsPlainConsul) })
	t.Run("run", func(t *testing.T) { play(NewWorld(t), UnderRun) })
}

// UnderRun starts the agent behind consul-init run.
func UnderRun(n *Node) { n.Run() }

// AsPlainConsul starts the agent without consul-init.
func AsPlainConsul(n *Node) { n.Plain() }

// Listing is a zone in which Service resolves to nodes.
func Listing(nodes ...*Node) rig.Zone {
	var hosts []*rig.Host
	for _, n := range nodes {
		hosts = append(hosts, n.Host)
	}
	return rig.Records(Service+rig.Domain, rig.Addrs(hosts...)...)
}

// Delayed is a slow nameserver: it holds each reply of zone back.
func Delayed(delay time.Duration, zone rig.Zone) rig.Zone {
	return func(q rig.Query) rig.Reply {
		time.Sleep(delay)
		return zone(q)
	}
}

// Publish makes Service resolve to nodes. With none, the name does not exist.
func (w *World) Publish(nodes ...*Node) { w.DNS.Serve(Listing(nodes...)) }
