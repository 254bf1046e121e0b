package watch

import (
	"context"
	"errors"
	"time"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/observe"
	"github.com/consul-init/consul-init/internal/gather/running"
	"github.com/consul-init/consul-init/internal/gather/trial"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/internal/rules/outcome"
)

const (
	// ownListTime is how long the local agent gets to give its member list.
	ownListTime = 2 * time.Second
	// trialTime is for the read, and again for the other outcomes.
	trialTime = 2500 * time.Millisecond
)

// earlierLooks is what a look takes over from those before it.
type earlierLooks struct {
	schedule schedule
	trials   outcome.Trials
	route    diagnosis.Route
	cluster  diagnosis.Cluster
}

// look reads the settings anew each time, since the agent may have restarted or changed its key.
func (w *watcher) look(ctx context.Context) diagnosis.Report {
	w.log.Debug("looking")
	report, err := w.lookAtAgent(ctx)
	if err != nil {
		w.earlier = earlierLooks{}
		return agentDown(err)
	}
	return report
}

func (w *watcher) lookAtAgent(ctx context.Context) (diagnosis.Report, error) {
	local, err := observe.Find(w.Command, w.Peers)
	if err != nil {
		return diagnosis.Report{}, err
	}

	asking, cancel := context.WithTimeout(ctx, ownListTime)
	defer cancel()
	list, err := local.Gossip().Members(asking, local.Network.LocalAddr())
	if err != nil {
		w.rejoiner.resetCount()
		w.earlier = earlierLooks{}
		return diagnoseWithoutList(ctx, local)
	}

	if w.Rejoin {
		w.rejoiner.rejoinIfNeeded(ctx, local, list)
	}
	return w.earlier.update(ctx, local, list)
}

// diagnoseWithoutList is for an agent that does not gossip, or whose settings must be asked for.
func diagnoseWithoutList(ctx context.Context, local running.Instance) (diagnosis.Report, error) {
	cluster, err := observe.BesideTrying(ctx, local, trial.Sparingly)
	if err != nil {
		return diagnosis.Report{}, err
	}
	return diagnosis.Diagnose(cluster, finding.Standard{}), nil
}

// update makes one read through the agent, and whatever else is due.
func (e *earlierLooks) update(ctx context.Context, local running.Instance, list gossip.List) (diagnosis.Report, error) {
	t := trial.New(local, list, trial.Sparingly)
	reading, cancel := context.WithTimeout(ctx, trialTime)
	defer cancel()
	read := t.Read(reading)

	due := e.schedule.next(time.Now(), signs{
		isServer:     local.Config.Server.V,
		read:         read.State,
		servers:      len(list.Servers()),
		lacksServers: len(list.Servers()) < expectedServers(list),
	})
	if due.tries {
		trying, cancel := context.WithTimeout(ctx, trialTime)
		defer cancel()
		e.trials = t.Rest(trying, read)
	}
	if due.tries && !local.Config.Server.V {
		e.route = observe.OwnRoute(ctx, local, list)
	}
	e.trials.Read = read

	switch {
	case !due.usesCluster:
		e.cluster = observe.LocalOnly(local, list, e.route)
	case due.asks:
		cluster, err := observe.Beside(ctx, local)
		if err != nil {
			return diagnosis.Report{}, err
		}
		e.cluster = cluster
	}
	e.cluster.Trials = &e.trials
	e.cluster.Now = time.Now()

	report := diagnosis.Diagnose(e.cluster, finding.Standard{})
	e.schedule.unsettled = !report.OK || e.trials.Registration.AwaitsFirstSync()
	return report, nil
}

// agentDown is the report for an agent that cannot be found or asked.
func agentDown(err error) diagnosis.Report {
	down := finding.Fail(finding.AgentDown, "", "%v", err)
	if failure, ok := errors.AsType[*exit.Error](err); ok {
		down.Message = failure.Cause
		down.Hint = failure.Fix
	}
	return diagnosis.Report{
		Report:   finding.NewReport(finding.Of("agent", down), finding.Standard{}),
		Outcomes: []outcome.Result{{Name: outcome.Member, State: outcome.Fails, Message: down.Message}},
		At:       time.Now(),
	}
}
