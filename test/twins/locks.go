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

// lock is held by a session that lives as long as its holder's serf check passes.
type lock struct {
	holder       *agent
	key, session string
}

func takeLock(holder *agent) (l lock, err error) {
	l = lock{holder: holder, key: "lock/" + uuid.NewString()}
	if l.session, _, err = holder.api.Session().Create(nil, nil); err != nil {
		return l, err
	}
	taken, _, err := holder.api.KV().Acquire(&api.KVPair{Key: l.key, Session: l.session}, nil)
	if err == nil && !taken {
		err = errors.New("a new lock was refused")
	}
	return l, err
}

// lockHarms judges the locks that were taken before the step.
func (w *world) lockHarms() (lost, outOfReach []harm) {
	var held api.KVPairs
	answered := slices.ContainsFunc(slices.Concat(w.bystanderAgents(), w.serverAgents), func(a *agent) bool {
		if !a.hasLeader() {
			return false
		}
		var err error
		held, _, err = a.api.KV().List("lock/", consistent)
		return err == nil
	})
	for _, l := range w.locks {
		lives := !slices.Contains(w.actors, l.holder)
		if !lives && !w.killsHolders() {
			continue
		}
		h := harm(w.title(l.holder) + map[bool]string{true: " lost its lock", false: " kept its lock when dead"}[lives])
		if !answered {
			outOfReach = append(outOfReach, h)
		} else if lives != slices.ContainsFunc(held, func(p *api.KVPair) bool { return p.Session == l.session }) {
			lost = append(lost, h)
		}
	}
	return lost, outOfReach
}

// killsHolders is false for a quick restart in place, which a session is meant
// to outlive, and where no server is left to see the death.
func (s step) killsHolders() bool {
	return s.event != serversRestart && (s.moves || s.disk == wiped || s.downFor == longOutage || s.stop == leaves)
}
