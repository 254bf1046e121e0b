package dnswait

import (
	"cmp"
	"context"
	"sync"
	"time"
)

// network is what all lookups under one Config share.
type network struct {
	Config
	// direct is the nameserver that memberlist asks itself.
	direct string
	// lateSockets holds a token for each socket that still listens for a late reply.
	lateSockets chan struct{}

	mu sync.Mutex
	// silent marks each nameserver and record type whose last query got no reply in time.
	silent map[serverAndType]bool
}

type serverAndType struct {
	server string
	qtype  uint16
}

func newNetwork(config Config) *network {
	n := &network{
		Config:      config,
		lateSockets: make(chan struct{}, maxLateSockets),
		silent:      map[serverAndType]bool{},
	}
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

// reserveLateSocket counts a socket as listening until ctx ends. It reports false if too many do.
func (n *network) reserveLateSocket(ctx context.Context) bool {
	select {
	case n.lateSockets <- struct{}{}:
		context.AfterFunc(ctx, func() { <-n.lateSockets })
		return true
	default:
		return false
	}
}
