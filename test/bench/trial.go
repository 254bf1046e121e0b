//go:build linux

package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

// trial is one contender in one scenario, with one seed.
type trial struct {
	*rig.Net
	tools     rig.Tools
	contender contender
	random    *rand.Rand
	timeout   time.Duration
	key       string
	running   map[*rig.Host]*rig.Process
	// serverFlags and clientFlags are for each agent that starts from now on.
	serverFlags, clientFlags []string
	// began is when the clock started: at the last call of start.
	began time.Time
	laps  []time.Duration
}

var errOverLimit = errors.New("not within the limit")

func (t *trial) between(low, high time.Duration) time.Duration {
	return low + time.Duration(t.random.Int64N(int64(high-low)))
}

// play leaves the times in t.laps.
func (t *trial) play(s scenario) error {
	servers, err := addServers(t.Net)
	if err != nil {
		return err
	}
	t.DNS.Serve(listing(servers))
	if err := s.play(t, servers); err != nil {
		return err
	}
	if len(s.laps) == 0 {
		t.laps = []time.Duration{time.Since(t.began)}
	}
	return nil
}

// addServers adds the hosts of three servers.
func addServers(network *rig.Net) ([]*rig.Host, error) {
	var hosts []*rig.Host
	for i := range 3 {
		h, err := network.AddHost(fmt.Sprint("server-", i))
		if err != nil {
			return nil, err
		}
		hosts = append(hosts, h)
	}
	return hosts, nil
}

func (t *trial) logs() string {
	text := ""
	for _, h := range t.Hosts {
		text += h.Logs()
	}
	return text
}

func listing(hosts []*rig.Host) rig.Zone { return rig.Records(serviceName, rig.Addrs(hosts...)...) }

func dataDir(h *rig.Host) string { return filepath.Join(h.Dir, "data") }

var asServer = []string{"-server", "-bootstrap-expect=3"}

// start starts the clock, and an agent on each host, a little apart as pods are.
func (t *trial) start(hosts []*rig.Host, args ...string) error {
	roleFlags := t.clientFlags
	if slices.Contains(args, "-server") {
		roleFlags = t.serverFlags
	}

	t.began = time.Now()
	for _, h := range hosts {
		config := filepath.Join(h.Dir, "join.json")
		if err := os.WriteFile(config, []byte(`{"retry_join": ["`+serviceName+`"]}`), 0o600); err != nil {
			return err
		}
		agent := slices.Concat([]string{
			t.tools.Consul, "agent", "-data-dir=" + dataDir(h), "-config-file=" + config,
			"-client=0.0.0.0", "-encrypt=" + t.key, rig.QuietAndQuick,
		}, args, roleFlags)
		p, err := h.Start(rig.Command(t.contender.wrap(agent)...))
		if err != nil {
			return err
		}
		t.running[h] = p
		time.Sleep(t.between(0, 150*time.Millisecond))
	}
	return nil
}

// await gives condition the trial's timeout, counted from since. It asks less often
// as time goes on, or dozens of slow clusters would take the CPU from the quick ones.
func (t *trial) await(since time.Time, condition func() error) error {
	err := rig.Until(t.timeout-time.Since(since), func() error {
		err := condition()
		if err != nil {
			time.Sleep(time.Since(since) / 100)
		}
		return err
	})
	if err == nil && time.Since(since) > t.timeout {
		err = errors.New("too late")
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errOverLimit, err)
	}
	return nil
}

// lap awaits condition, and notes how long after since it came true.
func (t *trial) lap(since time.Time, condition func() error) error {
	err := t.await(since, condition)
	if err == nil {
		t.laps = append(t.laps, time.Since(since))
	}
	return err
}

func (t *trial) awaitHealthy(hosts []*rig.Host) error {
	agents := t.Agents(hosts...)
	return t.await(t.began, func() error { return rig.Healthy(agents...) })
}

// form starts servers and waits for their cluster.
func (t *trial) form(servers []*rig.Host, args ...string) error {
	if err := t.start(servers, append(args, asServer...)...); err != nil {
		return err
	}
	return t.awaitHealthy(servers)
}

// join starts client, and waits until it is part of the servers' cluster.
func (t *trial) join(servers []*rig.Host, client *rig.Host) error {
	if err := t.start([]*rig.Host{client}); err != nil {
		return err
	}
	return t.awaitHealthy(append(slices.Clone(servers), client))
}

// addClient forms the servers' cluster, and returns a client that has joined it.
func (t *trial) addClient(servers []*rig.Host) (*rig.Host, error) {
	client, err := t.AddHost("worker-1")
	if err != nil {
		return nil, err
	}
	if err := t.form(servers); err != nil {
		return nil, err
	}
	return client, t.join(servers, client)
}

// serveUntil serves faulty for a time from now, and healthy from then on.
func (t *trial) serveUntil(length time.Duration, faulty, healthy rig.Zone) {
	end := time.Now().Add(length)
	t.DNS.Serve(func(q rig.Query) rig.Reply {
		if time.Now().Before(end) {
			return faulty(q)
		}
		return healthy(q)
	})
}
