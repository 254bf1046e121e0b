package main

import (
	"time"

	"github.com/consul-init/consul-init/internal/cluster/watch"
)

type watchCommand struct {
	Interval time.Duration `type:"positive" default:"30s" placeholder:"D" help:"Pause between looks, with jitter. Default: 30s."`
	Listen   string        `placeholder:"ADDR" help:"Serve /metrics for Prometheus there, such as 127.0.0.1:9501. Default: nowhere."`
	Rejoin   string        `enum:"on,off" default:"on" placeholder:"on|off" help:"Join a stranded agent to its cluster again. Default: on."`
	Peer     []string      `type:"peers" placeholder:"NAME" help:"As for run. Default: the agent's retry_join."`
}

func (c *watchCommand) Run(call *invocation) error {
	opts := watch.Options{Command: call.rest, Peers: c.Peer, Interval: c.Interval, Listen: c.Listen, Rejoin: c.Rejoin == "on"}
	return watch.Run(call.ctx, opts, call.log)
}
