//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

const (
	// execPoll is how exactly the control follows consul-init.
	execPoll = 20 * time.Millisecond

	// consul-init logs these when the rule for empty disks begins to hold a server, and when it lets go.
	ruleHolds  = "an empty disk must not decide an election"
	ruleLetsGo = "no empty disk can decide the election"
)

// starts notes when consul-init hands each actor of one step over to Consul. It knows an actor by its title,
// since the twins may have elected different servers, and so have different agents in one place.
type starts struct {
	mu sync.Mutex
	// began is zero until the event begins.
	began   time.Time
	ofAgent map[string]start
}

// start is what is known of one agent's start.
type start struct {
	// runs means that Consul runs, since execAt.
	runs   bool
	execAt time.Duration
	// held is the longest that one consul-init process has kept Consul from starting.
	held time.Duration
	// heldByRule means that the rule for empty disks holds it now, and ruleWait is for how long it rightly has.
	heldByRule bool
	ruleWait   time.Duration
}

func newStarts() *starts { return &starts{ofAgent: map[string]start{}} }

func (s *starts) begin(at time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.began = at
}

func (s *starts) beginning() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.began
}

func (s *starts) of(title string) start {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ofAgent[title]
}

func (s *starts) update(title string, change func(*start)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	latest := s.ofAgent[title]
	change(&latest)
	s.ofAgent[title] = latest
}

// observe follows one process of an actor, until it ends. The rule may hold a server until ruleEnds, and no longer.
func (s *starts) observe(title string, process *rig.Process, ruleEnds time.Duration) {
	began := s.beginning()
	launched := time.Now()
	for process.Running() && !isConsul(process) {
		output := process.Output()
		heldByRule := strings.LastIndex(output, ruleHolds) > strings.LastIndex(output, ruleLetsGo)
		looked := time.Now()
		time.Sleep(execPoll)
		s.update(title, func(latest *start) {
			latest.held = max(latest.held, time.Since(launched))
			latest.heldByRule = heldByRule
			if heldByRule && time.Since(began) < ruleEnds {
				latest.ruleWait += time.Since(looked)
			}
		})
	}

	s.update(title, func(latest *start) {
		latest.runs = process.Running()
		latest.execAt = time.Since(began)
		latest.heldByRule = false
	})
	<-process.Done()
	s.update(title, func(latest *start) { latest.runs = false })
}

// isConsul is true once the process has execed Consul.
func isConsul(process *rig.Process) bool {
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", process.PID())) // one that has ended has no name
	return string(name) == "consul\n"
}

// awaitBeginning keeps the control from running ahead of the twin that it follows.
func (s *starts) awaitBeginning(ctx context.Context) {
	for ctx.Err() == nil && s.beginning().IsZero() {
		sleep(ctx, execPoll)
	}
}

// awaitExec returns at the moment at which consul-init execed the actor's twin, counted from began.
func (s *starts) awaitExec(ctx context.Context, title string, began time.Time) {
	for ctx.Err() == nil {
		if twin := s.of(title); twin.runs {
			sleep(ctx, time.Until(began.Add(twin.execAt)))
			return
		}
		sleep(ctx, execPoll)
	}
}

// noteWaits puts into o how consul-init has held the members back.
func (w *world) noteWaits(o *outcome) {
	if !w.wrapped {
		return
	}
	o.heldByRule = false
	for _, a := range w.members() {
		latest := w.starts.of(w.title(a))
		o.held = max(o.held, latest.held)
		o.ruleWait = max(o.ruleWait, latest.ruleWait)
		o.heldByRule = o.heldByRule || latest.heldByRule
	}
}
