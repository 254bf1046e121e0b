package observe

import (
	"context"
	"time"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/running"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

// LocalOnly is what the local agent's settings, files and own member list tell. It asks no agent.
// route is from an earlier call of OwnRoute.
func LocalOnly(a running.Instance, own gossip.List, route diagnosis.Route) diagnosis.Cluster {
	summary := viewpoint{Local: a.Local, stage: diagnosis.LocalOnly, ownAddr: own.From}.summarize(own)
	self := diagnosis.Configured(a.Local)
	self.Addr = summary.self.Addr
	self.Alive = summary.self.Alive
	self.Servers = summary.servers
	self.LiveMembers = summary.liveMembers
	self.Route = route

	return diagnosis.Cluster{
		Stage:  diagnosis.LocalOnly,
		Now:    time.Now(),
		Local:  diagnosis.Local{Certificates: certificates(a)},
		Agents: []diagnosis.ObservedAgent{self},
	}
}

// OwnRoute has a few members ping the local agent. own is its member list.
func OwnRoute(ctx context.Context, a running.Instance, own gossip.List) diagnosis.Route {
	self, listed := own.Named(a.Config.NodeName.V)
	if !listed {
		return diagnosis.Route{}
	}
	ctx, cancel := context.WithTimeout(ctx, relayedPingTime)
	defer cancel()

	o := observer{viewpoint: viewpoint{Local: a.Local}, gossip: a.Gossip()}
	return o.pingThrough(ctx, o.relaysFor(own, self), self)
}
