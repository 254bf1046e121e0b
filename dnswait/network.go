package dnswait

import (
	"cmp"
	"sync"
	"time"
)

// network is what all lookups under one Config share.
type network struct {
	Config
	direct    string
	listening chan struct{}

	mu sync.Mutex
	// silent marks each nameserver and record type whose last query got no reply in time.
	silent map[serverAndType]bool
}

type serverAndType struct {
	server string
	qtype  uint16
}

func newNetwork(config Config) *network {
	n := &network{Config: config, listening: make(chan struct{}, maxLateSockets), silent: map[serverAndType]bool{}}
	if len(config.Nameservers) > 0 {
		n.direct = config.directNameserver()
	}
	return n
}

func (n *network) queryTimeout() time.Duration { return cmp.Or(n.Timeout, quickTimeout) }

func (n *network) isSilent(c serverAndType) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.silent[c]
}

func (n *network) setSilent(c serverAndType, silent bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.silent[c] = silent
}
