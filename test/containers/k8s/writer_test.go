//go:build containers

package k8s_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/rig"
)

const (
	writeInterval = 100 * time.Millisecond
	// writeTimeout outlasts the 7 s for which Consul holds a request while it has no leader.
	writeTimeout = 10 * time.Second
)

// write is one PUT of a new key, through the clients' Service. It is sent once, and
// has failed unless Consul acknowledges it within writeTimeout.
type write struct {
	key  string
	sent time.Time
	took time.Duration
	err  error
}

// writer sends a write every writeInterval, without waiting for the earlier ones, so an outage counts in full.
type writer struct {
	kv     *api.KV
	prefix string
	stop   func()

	mu     sync.Mutex
	writes []write
}

func (n namespace) startWriter(t *testing.T) *writer {
	t.Helper()
	client, err := api.NewClient(&api.Config{
		Address:    "localhost",
		HttpClient: &http.Client{Transport: n.clientService(t), Timeout: writeTimeout},
	})
	if err != nil {
		t.Fatal(err)
	}
	w := &writer{kv: client.KV(), prefix: "writer/" + rand.Text() + "/"}
	// The Service lists a ready pod a moment late.
	if err := rig.Poll(time.Minute, pollPause, func() error { return w.put(w.prefix + "first") }); err != nil {
		t.Fatal(err)
	}

	var running sync.WaitGroup
	stopped := make(chan struct{})
	running.Go(func() {
		ticks := time.Tick(writeInterval)
		for i := 0; ; i++ {
			select {
			case <-ticks:
				running.Go(func() { w.record(w.prefix + strconv.Itoa(i)) })
			case <-stopped:
				return
			}
		}
	})
	w.stop = sync.OnceFunc(func() {
		close(stopped)
		running.Wait()
	})
	t.Cleanup(w.stop)
	return w
}

func (w *writer) put(key string) error {
	_, err := w.kv.Put(&api.KVPair{Key: key, Value: []byte(key)}, nil)
	return err
}

func (w *writer) record(key string) {
	sent := time.Now()
	err := w.put(key)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writes = append(w.writes, write{key: key, sent: sent, took: time.Since(sent), err: err})
}

// outcome is what the writer saw during one event in the cluster's life.
type outcome struct {
	before, after rig.Cluster
	start         time.Time
	took          time.Duration
	writes        []write
	// fewestVoters is the size of raft's smallest configuration, whether or not those servers ran.
	fewestVoters int
}

// underWrites runs event on a healthy cluster, and times it until the cluster is healthy again.
// Every server must then hold every write that was acknowledged.
func (n namespace) underWrites(t *testing.T, event func(before rig.Cluster)) outcome {
	t.Helper()
	before := n.awaitHealth(t)
	w := n.startWriter(t)
	fewestVoters := n.watchVoters(t)
	start := time.Now()
	event(before)
	after := n.awaitHealth(t)
	took := time.Since(start)
	w.stop()

	slices.SortFunc(w.writes, func(a, b write) int { return a.sent.Compare(b.sent) })
	result := outcome{before: before, after: after, start: start, took: took, writes: w.writes, fewestVoters: fewestVoters()}
	t.Log(result)
	if len(result.failed()) == len(result.writes) {
		t.Fatal("no write was acknowledged")
	}
	for server := range n.servers(t) {
		if err := rig.Poll(time.Minute, pollPause, func() error { return w.allHeldBy(n.agent(server)) }); err != nil {
			t.Errorf("%s: %v", server, err)
		}
	}
	return result
}

// allHeldBy reads a server's own copy.
func (w *writer) allHeldBy(server rig.Agent) error {
	pairs, _, err := server.KV().List(w.prefix, &api.QueryOptions{AllowStale: true})
	if err != nil {
		return err
	}
	held := map[string]string{}
	for _, pair := range pairs {
		held[pair.Key] = string(pair.Value)
	}
	var lost []error
	for _, write := range w.writes {
		if write.err == nil && held[write.key] != write.key {
			lost = append(lost, fmt.Errorf("%s was acknowledged, and is lost", write.key))
		}
	}
	return errors.Join(lost...)
}

func (o outcome) failed() []write {
	return slices.DeleteFunc(slices.Clone(o.writes), func(w write) bool { return w.err == nil })
}

func (o outcome) String() string {
	var slowest time.Duration
	for _, w := range o.writes {
		if w.err == nil {
			slowest = max(slowest, w.took)
		}
	}
	failed := o.failed()
	text := fmt.Sprintf("%.0f s, %d writes, %d failed, slowest acknowledged %.2f s, at least %d voters",
		o.took.Seconds(), len(o.writes), len(failed), slowest.Seconds(), o.fewestVoters)
	for i, w := range failed {
		if i < 3 || i == len(failed)-1 {
			text += fmt.Sprintf("\n  sent at %.1f s, failed %.2f s later: %v", w.sent.Sub(o.start).Seconds(), w.took.Seconds(), w.err)
		}
	}
	return text
}
