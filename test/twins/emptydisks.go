//go:build linux

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/rig"
)

// logState is what a server's disk holds when it returns from the event disksLost.
type logState string

const (
	olderLog  logState = "an older log"
	newestLog logState = "the newest log"
	noLog     logState = "an empty disk"
)

// comeback is how one server returns from the event disksLost.
type comeback struct {
	log      logState
	startsAt time.Duration
	moves    bool
}

const (
	// nextStart lets the server before come up, if it may.
	nextStart = 4 * time.Second
	// awayFor outlasts a wait of 30 s and the election after it, so that no deadline can pass for the rule.
	awayFor = 45 * time.Second
)

// generateDisksLost makes a scenario in which the rule for empty disks has to act. DNS and the network are sound.
func generateDisksLost(random *rand.Rand) scenario {
	s := scenario{
		servers:   pick(random, 3, 3, 3, 3, 5),
		clients:   pick(random, 0, 0, 0, 1),
		encrypted: pick(random, true, false),
		secured:   pick(random, false, false, true),
		launch:    pick(random, withRun, withRun, withPrepare),
		identity:  pick(random, defaultIDs, defaultIDs, hostIDs, configuredIDs, configuredIDs),
		entries:   pick(random, headless, headless, headless, namePerServer, literals, literals, liveAndRetired, seedName),
		spelling:  pick(random, short, full, withPort),
		dnsMode:   sound,
		adopting:  pick(random, false, false, true),
		watched:   pick(random, true, false),
	}
	s.steps = []step{disksLostStep(s.chooseComebacks(random))}
	return s
}

// chooseComebacks lets as many servers miss the write as can, so that each of the others must have it.
func (s scenario) chooseComebacks(random *rand.Rand) []comeback {
	minority := s.servers / 2
	lost := pick(random, 1, 1, 1, minority, minority, minority+1)
	logs := slices.Concat(
		slices.Repeat([]logState{olderLog}, minority),
		slices.Repeat([]logState{noLog}, lost),
		slices.Repeat([]logState{newestLog}, s.servers-minority-lost),
	)

	emptyMove := pick(random, false, false, true)
	if lost > minority && s.identity == defaultIDs {
		emptyMove = false // they would hold no voter's place, and neither twin could elect a leader
	}
	allMove := emptyMove && s.entries != seedName && pick(random, true, false)
	together := pick(random, false, false, true)
	away := pick(random, "", olderLog, newestLog, newestLog, newestLog)

	comebacks := make([]comeback, s.servers)
	turns := random.Perm(s.servers)
	for i, place := range random.Perm(s.servers) {
		c := comeback{log: logs[i], moves: allMove}
		if c.log == noLog {
			c.moves = emptyMove
		}
		switch {
		case c.log == away:
			c.startsAt = awayFor
		case !together:
			c.startsAt = time.Duration(turns[i]) * nextStart
		}
		comebacks[place] = c
	}
	return comebacks
}

// disksLostStep takes a comeback for each server. The leader is one of those that get the write.
func disksLostStep(comebacks []comeback) step {
	return step{
		event:     disksLost,
		comebacks: comebacks,
		leader:    slices.IndexFunc(comebacks, func(c comeback) bool { return c.log != olderLog }),
	}
}

// losesEveryCopy reports whether the step destroys all disks that have the last writes.
func (s step) losesEveryCopy() bool {
	survives := slices.ContainsFunc(s.comebacks, func(c comeback) bool { return c.log == newestLog })
	return s.event == disksLost && !survives
}

// emptiesAServer reports whether a voter returns without its log.
func (s step) emptiesAServer() bool {
	switch s.event {
	case disksLost:
		return true
	case serverRestarts, clientAndLeader:
		return s.disk == wiped || s.disk == noRaft
	default:
		return false
	}
}

// ruleEnds is until when the rule for empty disks may hold a server. Once all are
// back, only an election is left to wait for.
func (s step) ruleEnds() time.Duration {
	if !s.emptiesAServer() {
		return 0
	}
	return s.troubleEnds() + margin
}

// loseDisks stops the servers that are to miss a write, makes that write, and then stops the rest.
func (w *world) loseDisks(ctx context.Context) error {
	var behind []*agent
	var surviving []string
	for i, c := range w.comebacks {
		if c.log != olderLog {
			continue
		}
		a := w.serverAgents[i]
		err := rig.Poll(setupTimeout, pollEvery/2, func() error {
			keys, _, err := a.api.KV().Keys(writtenPrefix, "", &api.QueryOptions{AllowStale: true})
			surviving = append(surviving, keys...)
			return err
		})
		if err != nil {
			return err
		}
		behind = append(behind, a)
	}

	surelyOnDisk := time.Now().Add(-snapshotLag)
	stopAll(syscall.SIGKILL, behind...)
	err := rig.Poll(setupTimeout, pollEvery/2, func() error { return w.ours.writeOnce(w.serverAgents[w.leader]) })
	if err != nil {
		return fmt.Errorf("the write that some servers miss: %w", err)
	}
	stopAll(syscall.SIGKILL, w.serverAgents...)

	for i, c := range w.comebacks {
		state := kept
		if c.log == noLog {
			state = wiped
		}
		w.userEvents.forgetSince(w.serverAgents[i], surelyOnDisk)
		if err := w.readyReturn(w.serverAgents[i], state, c.moves); err != nil {
			return err
		}
	}
	sleep(ctx, time.Second)
	if w.losesEveryCopy() {
		w.ours.writeOffAllBut(surviving)
	}
	return nil
}

// startComebacks goes by the clock alone, since a server that the rule holds waits for those after it.
func (w *world) startComebacks(ctx context.Context, began time.Time) {
	order := slices.Clone(w.serverAgents)
	startsAt := func(a *agent) time.Time { return began.Add(w.comebacks[slices.Index(w.serverAgents, a)].startsAt) }
	slices.SortStableFunc(order, func(a, b *agent) int { return startsAt(a).Compare(startsAt(b)) })
	for _, a := range order {
		if !sleep(ctx, time.Until(startsAt(a))) {
			return
		}
		w.startActor(a)
	}
}
