package observe

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/cluster/running"
	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/discover"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/internal/rules/picture"
)

// Beside asks the local agent, all that its join entries give, and every server
// that any of those knows. Its error means that the local agent gave no member list.
func Beside(ctx context.Context, a running.Agent) (picture.Cluster, error) {
	a = withWhatItTells(ctx, a)
	// A guess at settings that cannot be read would blame the cluster for it.
	const asItsUser = "Run doctor as the agent's user. If the file has changed since the agent started, mend it, or set CONSUL_HTTP_TOKEN to one with agent:read."
	var unreadable error
	if problems := slices.Concat(a.Config.FileProblems, a.Config.ArgumentProblems, a.Network.Problems); len(problems) > 0 {
		unreadable = exit.Errorf(exit.Unavailable, asItsUser, "the agent's settings cannot be read: %s (from %s)", problems[0].Cause, problems[0].Source)
	}
	switch {
	case !a.Network.Serf.IsValid() && unreadable != nil:
		return picture.Cluster{}, unreadable
	case !a.Disk.V.Keyring.Known():
		return picture.Cluster{}, exit.Errorf(exit.Unavailable, asItsUser, "the agent's gossip keys cannot be read: %v", a.Disk.V.Keyring.Err)
	}
	o, cancel := newObserver(ctx, a.Local, picture.Running, a.RPC())
	defer cancel()
	o.own = a.Network.Reach()
	joins, lookup := a.Joins.Gating(), discover.NewLookup(nil)
	c := picture.Cluster{Stage: picture.Running, Now: time.Now(), Local: shellBeside(a), Names: make([]picture.Name, len(joins))}
	wrongPorts := make([][]picture.WrongPort, len(joins))
	for i, peer := range joins {
		o.work.Go(func() {
			c.Names[i] = o.resolve(lookup, peer, o.askGossip)
			wrongPorts[i] = o.wrongPorts(c.Names[i])
		})
	}
	o.askWAN(&c.WAN)
	o.askGossip(o.own)
	var noRead error
	servesHTTP := o.askAPI(a, &c, &noRead)
	o.work.Wait()
	if ctx.Err() != nil {
		return c, context.Cause(ctx)
	}
	own := o.lists[o.own]
	if own.reach == picture.Stopped && servesHTTP && len(a.Config.FileProblems) == 0 {
		own.self = picture.Configured(a.Local).Member // Consul stops gossiping when it loses its name
		own.self.ID, own.self.Server = a.ID(), false
	} else if own.reach != picture.Answers || !own.self.Addr.IsValid() {
		if len(a.Config.FileProblems) > 0 {
			return c, unreadable
		}
		return c, o.noAgent(own.reach)
	}
	c.Agents, c.Unasked = append([]picture.Agent{o.agent(own.self, own)}, o.others()...), len(o.unasked)
	self := &c.Agents[0]
	self.Settings, self.WrongPorts, self.NoRead, c.CutOff = &a.Local, slices.Concat(wrongPorts...), cmp.Or(self.NoRead, noRead), o.cutOff()
	c.Votes, c.NoVotes = c.CurrentVotes()
	return c, nil
}

// withWhatItTells asks the agent for the settings that a broken file may have held.
func withWhatItTells(ctx context.Context, a running.Agent) running.Agent {
	if len(a.Config.FileProblems) == 0 {
		return a
	}
	ctx, cancel := context.WithTimeout(ctx, 400*time.Millisecond)
	defer cancel()
	if api, err := a.API(); err == nil {
		if _, err := api.Leader(ctx); err != nil && api.SendsToken() { // a token goes only to what has answered as Consul does
			return a
		}
		if self, err := api.Self(ctx); err == nil {
			if told, err := a.With(self.Flags); err == nil {
				return told
			}
		}
	}
	return a
}

func (o *observer) noAgent(reach picture.Reach) error {
	const elsewhere = "Run doctor beside the agent, with its own command line after -- or with none."
	switch reach {
	case picture.OtherKey:
		return exit.Errorf(exit.Unavailable, "Its key has changed since it started, or doctor cannot read it. Run doctor as the agent's user.",
			"the agent at %v does not take the gossip key of its own settings", o.own)
	case picture.Hangs:
		return exit.Errorf(exit.Unavailable, "It is stalled or still starting: read its log, or run doctor beside another agent.",
			"the agent at %v takes connections, and gives no answer in time", o.own)
	case picture.Answers:
		return exit.Errorf(exit.Unavailable, elsewhere, "the agent at %v is not called %q", o.own, o.Config.NodeName.V)
	}
	return exit.Errorf(exit.Unavailable, "If it has stopped, `consul-init check -- consul agent ARGS` may say why. "+elsewhere, "no agent answers at %v", o.own)
}

// resolve leaves time to ask what DNS gave.
func (o *observer) resolve(lookup dnswait.LookupFunc, peer dnswait.Peer, ask func(netip.AddrPort)) picture.Name {
	ctx, cancel := context.WithTimeout(o.ctx, 1500*time.Millisecond)
	defer cancel()
	name := picture.Resolved(dnswait.Resolve(ctx, lookup, []dnswait.Peer{peer}, nil).Results[0])
	for _, addr := range name.Addrs[:min(len(name.Addrs), mostPerName)] {
		ask(addr)
	}
	return name
}

// askAPI sends a token only to what has first answered as Consul does.
func (o *observer) askAPI(a running.Agent, c *picture.Cluster, noRead *error) (servesHTTP bool) {
	c.NoVotes = "only a server's own files tell without a token"
	if a.Config.Server.V {
		var err error
		if c.Local.Raft, err = a.Raft(); err != nil {
			c.NoVotes = err.Error()
		} else if c.Votes = c.Local.Raft; c.Votes == nil {
			c.NoVotes = "this server has no raft data yet"
		}
	}
	api, err := a.API()
	var leader string
	if err == nil {
		leader, err = api.Leader(o.ctx)
	}
	if err != nil {
		c.NoVotes += ", and the agent's HTTP API cannot be used"
		// A client complains, or holds the question, while it has no server.
		_, complains := errors.AsType[*consulapi.StatusError](err)
		if !complains {
			c.Local.NoAPI = err
		}
		return complains
	}
	o.work.Go(func() { c.Local.Peers, _ = api.Peers(o.ctx) })
	if leader != "" && !a.Config.Server.V {
		o.work.Go(func() { *noRead = o.read(func() error { return api.ReadConsistently(o.ctx) }) })
	}
	c.Local.Leader, c.Catalog = consulapi.ParseAddress(leader), map[string]consulapi.Node{}
	o.work.Go(func() {
		servers, _ := api.CatalogServers(o.ctx)
		for _, server := range servers {
			c.Catalog[server.Name] = server
		}
	})
	o.askStored(api, c)
	if c.Votes == nil {
		if c.Votes, err = api.RaftServers(o.ctx, !c.Local.Leader.IsValid()); consulapi.Denied(err) {
			c.NoVotes += "; set CONSUL_HTTP_TOKEN to one with operator:read"
		} else if err != nil {
			c.NoVotes += ", and the agent's HTTP API says: " + err.Error()
		}
	}
	return true
}

// shellBeside is what the commands of a fix need to know.
func shellBeside(a running.Agent) picture.Local {
	local := picture.Local{DataDir: a.Absolute(a.Config.DataDir.V), Program: "consul-init"}
	// In a pod the PATH seldom has it.
	if _, missing := exec.LookPath(local.Program); missing != nil {
		if path, err := os.Executable(); err == nil {
			local.Program = path
		}
	}
	api := a.Endpoint(a.Absolute)
	for _, variable := range []string{
		"CONSUL_HTTP_ADDR=" + api.URL, "CONSUL_CACERT=" + api.TLS.CAFile, "CONSUL_CAPATH=" + api.TLS.CAPath,
		"CONSUL_CLIENT_CERT=" + api.TLS.CertFile, "CONSUL_CLIENT_KEY=" + api.TLS.KeyFile,
	} {
		if !strings.HasSuffix(variable, "=") {
			local.ClientEnv = append(local.ClientEnv, variable)
		}
	}
	return local
}

// Diagnose looks from the agent with the given command line, or with none from the one that runs here.
func Diagnose(ctx context.Context, command []string, standard finding.Standard) (picture.Report, error) {
	local, err := running.Find(command)
	if err != nil {
		return picture.Report{}, err
	}
	cluster, err := Beside(ctx, local)
	if err != nil {
		return picture.Report{}, err
	}
	return picture.Diagnose(cluster, standard), nil
}
