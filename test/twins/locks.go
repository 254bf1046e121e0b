//go:build linux

package main

import (
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/hashicorp/consul/api"
)

// longOutage lasts at least this long, and until the other servers have found the agent dead.
const longOutage = 14 * time.Second

const lockPrefix = "lock/"

// lock is held by a session that lives as long as its holder's serf check passes.
type lock struct {
	holder  *agent
	session string
}

func takeLock(holder *agent) (lock, error) {
	session, _, err := holder.api.Session().Create(nil, nil)
	if err != nil {
		return lock{}, err
	}
	taken, _, err := holder.api.KV().Acquire(&api.KVPair{Key: lockPrefix + uuid.NewString(), Session: session}, nil)
	if err != nil {
		return lock{}, err
	}
	if !taken {
		return lock{}, errors.New("a new lock was refused")
	}
	return lock{holder: holder, session: session}, nil
}

// lockHarms judges the locks that were taken before the step. A bystander must keep its lock,
// and an actor whose session the step ends must lose it.
func (w *world) lockHarms() (lost, outOfReach []harm) {
	pairs, answered := w.listLocks()
	for _, l := range w.locks {
		mustHold := !slices.Contains(w.actors, l.holder)
		if !mustHold && !w.endsSessions() {
			continue
		}
		h := harm(w.title(l.holder) + " kept its lock when dead")
		if mustHold {
			h = harm(w.title(l.holder) + " lost its lock")
		}

		holds := slices.ContainsFunc(pairs, func(p *api.KVPair) bool { return p.Session == l.session })
		switch {
		case !answered:
			outOfReach = append(outOfReach, h)
		case holds != mustHold:
			lost = append(lost, h)
		}
	}
	return lost, outOfReach
}

// listLocks asks one agent after another, until the cluster answers.
func (w *world) listLocks() (pairs api.KVPairs, answered bool) {
	for _, a := range slices.Concat(w.bystanderAgents(), w.serverAgents) {
		if !a.hasLeader() {
			continue
		}
		if pairs, _, err := a.api.KV().List(lockPrefix, consistent); err == nil {
			return pairs, true
		}
	}
	return nil, false
}

// endsSessions reports whether the actors' sessions must end. A session is meant to outlive a quick restart in place.
func (s step) endsSessions() bool {
	if s.event == serversRestart || s.event == disksLost {
		return false // no server is left to see the death
	}
	return s.moves || s.disk == wiped || s.downFor == longOutage || s.stop == leaves
}
