//go:build linux

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/consul/api"
)

const (
	workers = 2
	// uncertainPerKey bounds the orders that porcupine has to try.
	uncertainPerKey = 4
	writtenPrefix   = "written/"
)

var consistent = &api.QueryOptions{RequireConsistent: true}

// traffic is the users of one cluster.
type traffic struct {
	history history
	workers sync.WaitGroup
	// serial makes values unique, and uncertain counts the writes without an answer.
	serial, uncertain atomic.Int64

	mu sync.Mutex
	// acknowledged has keys that are written once, and must never go missing.
	acknowledged []string
	// writtenOff has those that were acknowledged, but may have been only on disks that are lost.
	writtenOff []string
}

// start sends calls through agents, whether they are up or not, until ctx ends.
func (t *traffic) start(ctx context.Context, agents []*agent) {
	for worker := range uint64(workers) {
		random := rand.New(rand.NewPCG(worker, stream))
		t.workers.Go(func() {
			for sleep(ctx, time.Duration(random.Int64N(int64(2*time.Second)))) {
				a := pick(random, agents...)
				call := pick(random, t.read, t.write, t.swap, t.writeOnce, fire)
				if a.hasLeader() {
					_ = call(a) // failures are part of the history
				}
			}
		})
	}
}

// key moves on to a new key after every few writes that got no answer.
func (t *traffic) key() string {
	return fmt.Sprint("register/", t.uncertain.Load()/uncertainPerKey)
}

func (t *traffic) read(a *agent) error {
	_, err := t.get(a, t.key())
	return err
}

func (t *traffic) get(a *agent, key string) (*api.KVPair, error) {
	answered := t.history.begin(operation{verb: get, key: key})
	stored, _, err := a.api.KV().Get(key, consistent)
	if err != nil {
		return nil, err
	}
	if stored == nil {
		stored = &api.KVPair{Key: key}
	}
	answered(operation{verb: get, key: key, value: string(stored.Value)})
	return stored, nil
}

func (t *traffic) write(a *agent) error {
	return t.change(operation{verb: put, key: t.key()}, func(pair *api.KVPair) (bool, error) {
		_, err := a.api.KV().Put(pair, nil)
		return true, err
	})
}

func (t *traffic) swap(a *agent) error {
	old, err := t.get(a, t.key())
	if err != nil {
		return err
	}
	op := operation{verb: cas, key: old.Key, expects: string(old.Value)}
	return t.change(op, func(pair *api.KVPair) (bool, error) {
		pair.ModifyIndex = old.ModifyIndex
		done, _, err := a.api.KV().CAS(pair, nil)
		return done, err
	})
}

// change sends a new value, and notes in the history what came of it.
func (t *traffic) change(op operation, send func(*api.KVPair) (done bool, err error)) error {
	op.value = fmt.Sprint(t.serial.Add(1))
	answered := t.history.begin(op)
	done, err := send(&api.KVPair{Key: op.key, Value: []byte(op.value)})
	if err != nil {
		t.uncertain.Add(1)
		return err
	}
	op.refused = !done
	answered(op)
	return nil
}

// writeOnce writes a key that nothing changes again, and that must never go missing.
func (t *traffic) writeOnce(a *agent) error {
	key := fmt.Sprint(writtenPrefix, a.service, "-", t.serial.Add(1))
	if _, err := a.api.KV().Put(&api.KVPair{Key: key}, nil); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.acknowledged = append(t.acknowledged, key)
	return nil
}

func fire(a *agent) error {
	_, _, err := a.api.Event().Fire(&api.UserEvent{Name: eventName}, nil)
	return err
}

// writeOffAllBut stops expecting the keys so far, except those that survive.
func (t *traffic) writeOffAllBut(surviving []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var expected []string
	for _, key := range t.acknowledged {
		if slices.Contains(surviving, key) {
			expected = append(expected, key)
		} else {
			t.writtenOff = append(t.writtenOff, key)
		}
	}
	t.acknowledged = expected
}

func (t *traffic) lostAWrite(servers ...*agent) bool {
	t.mu.Lock()
	acknowledged := slices.Clone(t.acknowledged)
	t.mu.Unlock()
	return lacksAny(acknowledged, servers)
}

func (t *traffic) lacksWrittenOff(servers ...*agent) bool {
	t.mu.Lock()
	writtenOff := slices.Clone(t.writtenOff)
	t.mu.Unlock()
	return lacksAny(writtenOff, servers)
}

// lacksAny asks through each server, since they may have different leaders.
func lacksAny(keys []string, servers []*agent) bool {
	for _, a := range servers {
		if !a.hasLeader() {
			continue
		}
		stored, _, err := a.api.KV().Keys(writtenPrefix, "", consistent)
		if err != nil {
			continue
		}
		for _, key := range keys {
			if !slices.Contains(stored, key) {
				return true
			}
		}
	}
	return false
}
