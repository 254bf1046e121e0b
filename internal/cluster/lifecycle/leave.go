package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/neterr"
)

// Leave makes the agent leave gracefully, and gives up after timeout. Leaving
// removes a voter, so a server leaves only with evenServer, and only alone.
func (a *Connection) Leave(ctx context.Context, timeout time.Duration, evenServer bool, log hclog.Logger) error {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var self consulapi.Self
	var err error
	if !evenServer {
		self, err = a.client.Self(bounded)
	} else if err := a.mayLeave(bounded); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if err == nil && !self.Server {
		err = a.leave(bounded)
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, consulapi.ErrNoAnswer):
		return exit.Errorf(exit.Unavailable, "The others will mark it failed once it stops; raise --timeout if it only needs longer.",
			"the agent at %s did not leave within %v", a.client.Address(), timeout)
	case err != nil:
		return a.explain(err, "agent:write for this node")
	case !self.Server:
		log.Info("the agent has left")
	default:
		log.Info("the agent is a server and stays a voter; pass --server to remove it from the cluster")
	}
	return nil
}

// mayLeave has no say from another host than the agent's: that is a person's command, and no hook.
func (a *Connection) mayLeave(ctx context.Context) error {
	local, err := a.find()
	if err != nil || !a.isOnHostOf(local) || !local.Config.Server.V {
		return nil
	}
	why, err := whyStay(ctx, local)
	if err != nil {
		why = "it cannot be told whether another is stopping (" + err.Error() + ")"
	}
	if why == "" {
		return nil
	}
	return exit.Errorf(exit.Unavailable, "It is safe to stop it all the same. To remove it for good whatever the others do, run `consul leave`.",
		"the server keeps its vote, since %s", why)
}

// leave allows for an agent that exits before its reply is out, as Consul may:
// a dropped connection counts as success once the agent has stopped listening.
func (a *Connection) leave(ctx context.Context) error {
	err := a.client.Leave(ctx)
	if !neterr.Dropped(err) {
		return err
	}
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		_, next := a.client.Leader(ctx)
		if neterr.Refused(next) || errors.Is(next, fs.ErrNotExist) {
			return nil
		}
	}
	return consulapi.ErrNoAnswer
}
