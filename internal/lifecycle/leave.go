package lifecycle

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/consulapi"
	"github.com/consul-init/consul-init/internal/exit"
	"github.com/consul-init/consul-init/internal/neterr"
)

// Leave makes the agent leave gracefully, and gives up after timeout. Leaving
// removes a voter, so a server leaves only with evenServer.
func (a *Agent) Leave(ctx context.Context, timeout time.Duration, evenServer bool, log hclog.Logger) error {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var self consulapi.Self
	var err error
	if !evenServer {
		self, err = a.client.Self(bounded)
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

// leave allows for an agent that exits before its reply is out, as Consul may:
// a dropped connection counts as success once the agent has stopped listening.
func (a *Agent) leave(ctx context.Context) error {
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
