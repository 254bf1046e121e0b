package main

import (
	"time"

	"github.com/consul-init/consul-init/internal/cluster/watch"
)

type watchCommand struct {
	Interval time.Duration `default:"30s" placeholder:"D" help:"Pause between looks, with jitter. Default: 30s."`
	Listen   string        `placeholder:"ADDR" help:"Serve /metrics for Prometheus there, such as 127.0.0.1:9501. Default: nowhere."`
	Rejoin   string        `enum:"on,off" default:"on" placeholder:"on|off" help:"Join a stranded agent to its cluster again. Default: on."`
	Peer     peerList      `placeholder:"NAME" help:"As for run. Default: the agent's retry_join."`
}

func (c *watchCommand) Run(call *invocation) error {
	opts := watch.Options{Command: call.rest, Peers: c.Peer, Listen: c.Listen, Rejoin: c.Rejoin == "on"}
	if err := setPositive(&opts.Interval, &c.Interval, "--interval"); err != nil {
		return err
	}
	return watch.Run(call.ctx, opts, call.log)
}
