//go:build linux

package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

var (
	drillCount = flag.Int("drills", 0, "how many seeded drills to play, in place of the usual ones")
	firstDrill = flag.Uint64("drill-seed", 1, "the seed of the first drill")
)

const (
	// healingTime is how long the operator goes on.
	healingTime = 5 * time.Minute
	// askEvery is the operator's pause before asking the same agent again.
	askEvery = 2 * time.Second
	// writeEvery is the pace of the traffic.
	writeEvery = 400 * time.Millisecond
)

// TestOneDrill is the sample of TestDrills that CI plays.
func TestOneDrill(t *testing.T) {
	plan := drillPlan{name: "sample", servers: 3, client: ownAddress, secured: true, faults: []drillFault{loseDisk}}
	e2e.Must(t, newDrill(e2e.NewWorld(t), plan).play())
}

// TestDrills breaks clusters under traffic, heals them by doctor's JSON alone, and judges by the data.
// Each usual drill must end healthy. Of a long run, nine in ten must.
func TestDrills(t *testing.T) {
	t.Parallel()
	plans := usualDrills()
	if *drillCount > 0 {
		plans = nil
		for i := range uint64(*drillCount) {
			plans = append(plans, seededDrill(*firstDrill+i))
		}
	}
	var mu sync.Mutex
	var unhealed []string
	t.Cleanup(func() {
		t.Logf("%d of %d drills did not end healthy:\n%s", len(unhealed), len(plans), strings.Join(unhealed, "\n"))
		if len(unhealed) > *drillCount/10 {
			t.Fail()
		}
	})
	for _, plan := range plans {
		t.Run(plan.name, func(t *testing.T) {
			if err := newDrill(e2e.NewWorld(t), plan).play(); err != nil {
				mu.Lock()
				defer mu.Unlock()
				unhealed = append(unhealed, fmt.Sprintf("%v: %v", plan, err))
			}
		})
	}
}

type drill struct {
	*e2e.Deployment
	drillPlan
	random *rand.Rand

	mu sync.Mutex
	// targets are the agents that take traffic, and acknowledged the keys that they took.
	targets      []rig.API
	acknowledged []string
}

func newDrill(w *e2e.World, plan drillPlan) *drill {
	w.T.Log(plan)
	d := &drill{
		Deployment: e2e.NewDeployment(w, plan.secured),
		drillPlan:  plan,
		random:     rand.New(rand.NewPCG(plan.seed, 2)),
	}
	d.RepeatsFor = 40 * time.Second
	return d
}

// play fails the test if data is harmed. Its error says why the cluster did not end healthy.
func (d *drill) play() error {
	d.found("server", d.AddServers("server", d.servers))
	ctx, stopTraffic := context.WithCancel(d.T.Context())
	var traffic sync.WaitGroup
	traffic.Go(func() { d.write(ctx) })
	defer traffic.Wait()
	defer stopTraffic()

	d.breakIt()
	// Only the faults so far may have destroyed the last copy of a write.
	before := d.written()
	disks := d.everyones("raft")
	destroyed := slices.DeleteFunc(before, disks.hold)
	if len(destroyed) > 0 && !slices.Contains(d.faults, loseDisk) && !slices.Contains(d.faults, restoreDisk) &&
		!slices.Contains(d.faults, loseTwoPods) {
		d.T.Fatalf("%d writes are on no disk, although none was destroyed", len(destroyed))
	}
	unhealed := d.heal()
	stopTraffic()
	traffic.Wait()

	kept := d.everyones("raft-*", "*.snap")
	if unhealed != nil {
		kept = append(kept, d.everyones("raft")...)
	} else {
		kept = append(kept, []byte(d.agreedKeys()))
	}
	all := d.written()
	lost := slices.DeleteFunc(slices.Clone(all), func(key string) bool {
		return kept.hold(key) || slices.Contains(destroyed, key)
	})
	d.T.Logf("%d writes were acknowledged, and %d of them were only on a destroyed disk", len(all), len(destroyed))
	if len(lost) > 0 || len(all) == 0 {
		d.T.Errorf("%d acknowledged writes are lost: %v", len(lost), lost)
	}
	return unhealed
}

// found forms a cluster in the drill's layout, and sends it traffic.
func (d *drill) found(prefix string, servers []*e2e.Pod) {
	for _, p := range servers {
		if d.client == ownAddress {
			p.Settings["client_addr"] = p.Addr.String()
		} else {
			p.Settings["client_addr"] = string(d.client)
		}
		if d.otherPorts {
			p.Settings["ports"] = e2e.Settings{"http": 9500 + len(d.Pods) + slices.Index(servers, p), "server": 9300}
		}
		if d.keepsDead {
			p.Settings["autopilot"] = e2e.Settings{"server_stabilization_time": "1s", "cleanup_dead_servers": false}
		}
	}
	d.Form(prefix, servers)
	d.aimAt(servers...)
}

func (d *drill) aimAt(pods ...*e2e.Pod) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, p := range pods {
		d.targets = append(d.targets, p.AdminAPI())
	}
}

func (d *drill) write(ctx context.Context) {
	var calls sync.WaitGroup
	defer calls.Wait()
	for serial := 0; ctx.Err() == nil; serial++ {
		d.mu.Lock()
		through := d.targets[serial%len(d.targets)]
		key := fmt.Sprintf("drill/%06d", serial)
		d.mu.Unlock()
		calls.Go(func() {
			if _, err := through.KV().Put(&api.KVPair{Key: key}, nil); err == nil {
				d.mu.Lock()
				defer d.mu.Unlock()
				d.acknowledged = append(d.acknowledged, key)
			}
		})
		time.Sleep(writeEvery)
	}
}

func (d *drill) written() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.acknowledged)
}

func (d *drill) everyones(patterns ...string) (all fileContents) {
	for _, p := range d.Pods {
		for _, pattern := range patterns {
			all = append(all, backups(p, pattern)...)
		}
	}
	return all
}

// ask returns no report if doctor reached no agent.
func (d *drill) ask(p *e2e.Pod) (report diagnosis.Report, gist string) {
	n := p.Shell("unset CONSUL_HTTP_ADDR; consul-init doctor --strict --format=json 2>/dev/null")
	d.ExitCode(n.Process)
	if json.Unmarshal([]byte(n.Output()), &report) != nil || len(report.Findings) == 0 {
		return report, "doctor reaches no agent"
	}
	return report, string(report.Findings[0].Code) + ": " + report.Findings[0].Message
}

// heal asks beside each agent that runs in turn, until doctor is content beside all of them.
func (d *drill) heal() error {
	var next *e2e.Pod
	last := "no agent runs"
	content := 0
	end := time.Now().Add(healingTime)
	for turn := d.random.IntN(5); time.Now().Before(end); turn++ {
		running := d.Running()
		if len(running) == 0 {
			d.present()[0].StartIfDown() // doctor needs an agent to stand beside
			continue
		}
		if content >= len(running) {
			return nil
		}
		asked := running[turn%len(running)]
		if next != nil {
			asked = next
			content = 0
		}
		report, gist := d.ask(asked)
		next = nil
		if report.OK {
			content++
			continue
		}
		last = gist
		content = 0
		d.T.Logf("%s beside %s: %s", time.Now().Format(time.TimeOnly), asked.Name, gist)
		o := &operator{Deployment: d.Deployment, saysTheSame: func() bool {
			again, _ := d.ask(asked)
			return len(again.Findings) > 0 && again.Findings[0].Code == report.Findings[0].Code &&
				len(again.Fix) == len(report.Fix)
		}}
		if err := o.follow(report.Fix); err != nil {
			d.T.Log(err)
		}
		next = o.askNext
		if next == nil || next == asked {
			time.Sleep(askEvery)
		}
	}
	return errors.New(last)
}

// agreedKeys holds doctor to its ok: a write succeeds through every agent, and all replicas are the same.
func (d *drill) agreedKeys() (keys string) {
	for _, p := range d.Running() {
		if err := p.Try("consul kv put through/" + p.Name); err != nil {
			d.T.Fatalf("doctor says ok, and a write through %s fails: %v", p.Name, err)
		}
	}
	d.UntilSlowly("all replicas agree", func() error {
		replicas := map[string]string{}
		for _, p := range d.Running() {
			own, _, err := p.AdminAPI().KV().Keys("", "", &api.QueryOptions{AllowStale: true})
			if err != nil {
				return err
			}
			keys = strings.Join(own, " ")
			replicas[keys] = fmt.Sprint(p.Name, " has ", len(own), " keys")
		}
		if len(replicas) > 1 {
			return errors.New(strings.Join(slices.Sorted(maps.Values(replicas)), ", "))
		}
		return nil
	})
	return keys
}
