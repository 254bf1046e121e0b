//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

const largeRecords = 1000

// CoreDNS forwards nothing: the root zone is its own.
const corefile = `.:53 {
	bind 127.0.0.53
	file zone
	log . "query {name}"
}
`

// startCoreDNS serves a headless name, and a large one, to h alone.
func startCoreDNS(h *rig.Host) (*queryLog, error) {
	zone := []byte(". 30 IN SOA ns. admin. 1 30 30 30 30\n")
	for i := range largeRecords {
		zone = fmt.Appendf(zone, "large%s. 30 IN A 127.1.%d.%d\n", rig.Domain, i/250, 1+i%250)
		if i < 3 {
			zone = fmt.Appendf(zone, "%s. 30 IN A 127.1.0.%d\n", serviceName, 1+i)
		}
	}
	log := &queryLog{}
	cmd := rig.Command("coredns", "-conf", "Corefile")
	cmd.Dir = h.Dir
	cmd.Stdout = log
	err := errors.Join(
		os.WriteFile(filepath.Join(h.Dir, "zone"), zone, 0o600),
		os.WriteFile(filepath.Join(h.Dir, "Corefile"), []byte(corefile), 0o600),
		h.SetResolvConf("nameserver 127.0.0.53\n"+rig.SearchList))
	if err != nil {
		return nil, err
	}
	if _, err := h.Start(cmd); err != nil {
		return nil, err
	}
	return log, rig.Until(time.Minute, func() error {
		conn, err := h.Dial(context.Background(), "tcp", "127.0.0.53:53")
		if err == nil {
			conn.Close()
		}
		return err
	})
}

// queryLog notes when each line of CoreDNS's query log arrives.
type queryLog struct {
	mu    sync.Mutex
	start time.Time
	times []time.Duration
}

func (l *queryLog) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for range bytes.Count(data, []byte("] query ")) {
		l.times = append(l.times, time.Since(l.start))
	}
	return len(data), nil
}

// reset returns the times so far, and starts the clock again.
func (l *queryLog) reset() []time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	times := l.times
	l.start = time.Now()
	l.times = nil
	return times
}
