package bootstrap

import (
	"context"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/consul/consulcli"
	"github.com/consul-init/consul-init/internal/gather/onhost"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/checks"
)

// readHost gathers the facts that need no peer, and makes the decisions that rest on them alone.
func readHost(ctx context.Context, host machine.Machine, request agent.Request) (agent.Local, error) {
	if err := checks.ValidateSkip(request.Skip); err != nil {
		return agent.Local{}, err
	}
	facts, err := onhost.ReadFacts(host, request)
	if err != nil {
		return agent.Local{}, err
	}
	if facts.DependsOnVersion() {
		facts.Consul.Version = consulcli.AskVersion(ctx, facts.Command)
	}
	// The consul binary may have a capability to bind low ports that this process lacks.
	if len(facts.Ports.V.Denied) > 0 && consulcli.MayHavePrivileges(facts.Command) {
		facts.Ports.V.Denied = nil
	}
	return agent.Decide(facts), nil
}

// readHostOnceDataIsFree gives an agent's former self time to end, since a pod that
// is deleted by force overlaps with its successor. A plain Consul server blocks on the log.
func readHostOnceDataIsFree(ctx context.Context, request agent.Request, log hclog.Logger) (agent.Local, error) {
	const (
		longestWait = 10 * time.Second
		pause       = 200 * time.Millisecond
	)
	started := time.Now()
	local, err := readHost(ctx, machine.Local(), request)
	if err != nil || !shouldAwaitDataDir(local) {
		return local, err
	}
	log.Info("waiting for another agent to let go of the data directory", "timeout", longestWait)
	for err == nil && shouldAwaitDataDir(local) && time.Since(started) <= longestWait {
		if !process.Sleep(ctx, pause) {
			return local, context.Cause(ctx)
		}
		local, err = readHost(ctx, machine.Local(), request)
	}
	return local, err
}

func shouldAwaitDataDir(l agent.Local) bool {
	// Clients with a node_id each can share a data directory.
	mayShare := !l.Config.Server.V && l.Config.NodeID.V != ""
	return l.Disk.V.InUse() && !mayShare && !l.AlreadyRunning() && !l.Skips("data-dir")
}
