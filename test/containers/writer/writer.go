//go:build containers

// Package writer writes to Consul during an event in a cluster's life, and never retries.
package writer

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/containers/sandbox"
	"github.com/consul-init/consul-init/test/rig"
)

const (
	interval = 100 * time.Millisecond
	// timeout outlasts the 7 s for which Consul holds a request while it has no leader.
	timeout = 10 * time.Second
)

// Writer sends a write every interval, without waiting for the earlier ones, so an outage counts in full.
type Writer struct {
	kv     *api.KV
	prefix string
	stop   func()

	mu     sync.Mutex
	writes Writes
}

// Start returns once a first write has succeeded.
func Start(t *testing.T, agent http.RoundTripper) *Writer {
	t.Helper()
	client, err := api.NewClient(&api.Config{
		Address:    "localhost",
		HttpClient: &http.Client{Transport: agent, Timeout: timeout},
	})
	if err != nil {
		t.Fatal(err)
	}
	w := &Writer{kv: client.KV(), prefix: "writer/" + rand.Text() + "/"}
	// A Service lists a ready pod a moment late.
	sandbox.Eventually(t, time.Minute, func() error { return w.put(w.prefix + "first") })

	var running sync.WaitGroup
	start := time.Now()
	stopped := make(chan struct{})
	running.Go(func() {
		ticks := time.Tick(interval)
		for i := 0; ; i++ {
			select {
			case <-ticks:
				running.Go(func() { w.record(w.prefix+strconv.Itoa(i), start) })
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

func (w *Writer) put(key string) error {
	_, err := w.kv.Put(&api.KVPair{Key: key, Value: []byte(key)}, nil)
	return err
}

func (w *Writer) record(key string, start time.Time) {
	sent := time.Since(start)
	err := w.put(key)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writes = append(w.writes, write{key: key, sent: sent, took: time.Since(start) - sent, err: err})
}

// Stop waits for the writes that are under way.
func (w *Writer) Stop() Writes {
	w.stop()
	return w.writes
}

// ExpectHeldBy requires, after Stop, that a server's own copy has every write that was acknowledged.
func (w *Writer) ExpectHeldBy(t *testing.T, name string, server rig.API) {
	t.Helper()
	if len(w.writes.failed()) == len(w.writes) {
		t.Fatal("no write was acknowledged")
	}
	if err := rig.Poll(time.Minute, 500*time.Millisecond, func() error { return w.allHeldBy(server) }); err != nil {
		t.Errorf("%s: %v", name, err)
	}
}

func (w *Writer) allHeldBy(server rig.API) error {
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
