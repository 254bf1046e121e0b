//go:build linux

package doctor

import (
	"context"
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
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

var (
	drillCount = flag.Int("drills", 0, "how many seeded drills to play, in place of the usual ones")
	firstDrill = flag.Uint64("drill-seed", 1, "the seed of the first drill")
)

// writeEvery is the pace of the traffic.
const writeEvery = 400 * time.Millisecond

// TestOneDrill is the sample of TestDrills that CI plays.
func TestOneDrill(t *testing.T) {
	plan := drillPlan{name: "sample", servers: 3, client: ownAddress, secured: true, faults: []drillFault{loseDisk}}
	e2e.Must(t, newDrill(e2e.NewWorld(t), plan).play())
}

// TestDrills breaks clusters under traffic, heals them by doctor's JSON alone, and judges by the data.
// Each usual drill must end healthy. Of a long run, 98 in 100 must.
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
		if len(unhealed) > *drillCount/50 {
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
	// destroyed are the keys whose last copy was on a disk that a fault destroyed.
	destroyed []string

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
	d.BehindRun = true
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
	unhealed := (&operator{Deployment: d.Deployment, choose: d.choose}).heal(d.random.IntN(5))
	stopTraffic()
	traffic.Wait()

	kept := d.keptData(unhealed == nil)
	all := d.written()
	lost := slices.DeleteFunc(slices.Clone(all), func(key string) bool {
		return kept.hold(key) || slices.Contains(d.destroyed, key)
	})
	destroyed := len(slices.Compact(slices.Sorted(slices.Values(d.destroyed))))
	d.T.Logf("%d writes were acknowledged, and %d of them were only on a destroyed disk", len(all), destroyed)
	if len(lost) > 0 || len(all) == 0 {
		d.T.Errorf("%d acknowledged writes are lost: %v", len(lost), lost)
	}
	return unhealed
}

// keptData returns the places in which a write counts as kept.
func (d *drill) keptData(isHealed bool) fileContents {
	if !isHealed {
		return d.everyones("raft", "raft-*", "*.snap")
	}
	inCluster := fileContents{[]byte(d.agreedKeys())}
	if d.mustKeepAllInTheCluster() {
		return inCluster
	}
	return append(inCluster, d.everyones("raft-*", "*.snap")...)
}

// choose keeps either of two clusters. Within one cluster it keeps the first side: any other
// takes a restore, which drops the writes that go on meanwhile, as its warning says.
func (d *drill) choose(report diagnosis.Report, choices []diagnosis.Choice) diagnosis.Choice {
	if report.Findings[0].Code == finding.ClusterSplit {
		return oneOf(d.random, choices...)
	}
	return choices[0]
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
		calls.Go(func() { _ = d.put(through, key) }) // only an acknowledged write is judged
		time.Sleep(writeEvery)
	}
}

func (d *drill) put(through rig.API, key string) error {
	if _, err := through.KV().Put(&api.KVPair{Key: key}, nil); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.acknowledged = append(d.acknowledged, key)
	return nil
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
