package lifecycle

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/exit"
	"github.com/consul-init/consul-init/internal/neterr"
)

// Leave makes the agent leave gracefully, and gives up after timeout. Leaving
// removes a voter, so a server leaves only with evenServer.
func (a *Agent) Leave(ctx context.Context, timeout time.Duration, evenServer bool, log hclog.Logger) error {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	left, err := within(bounded, func() (bool, error) {
		if !evenServer {
			if isClient, err := a.isClient(); err != nil || !isClient {
				return false, err
			}
		}
		return true, a.leave(bounded)
	})
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, errNoAnswer):
		return exit.Errorf(exit.Unavailable, "The others will mark it failed once it stops; raise --timeout if it only needs longer.",
			"the agent at %s did not leave within %v", a.address, timeout)
	case err != nil:
		return a.explain(err)
	case left:
		log.Info("the agent has left")
	default:
		log.Info("the agent is a server and stays a voter; pass --server to remove it from the cluster")
	}
	return nil
}

// leave allows for an agent that exits before its reply is out, as Consul may:
// a dropped connection counts as success once the agent has stopped listening.
func (a *Agent) leave(ctx context.Context) error {
	err := a.client.Agent().Leave()
	if !neterr.Dropped(err) {
		return err
	}
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		_, next := a.client.Status().Leader()
		if neterr.Refused(next) || errors.Is(next, fs.ErrNotExist) {
			return nil
		}
	}
	return errNoAnswer
}

func (a *Agent) isClient() (bool, error) {
	self, err := a.client.Agent().Self()
	if err != nil {
		return false, err
	}
	server, known := self["Config"]["Server"].(bool)
	if !known {
		return false, errors.New("it does not say whether it is a server")
	}
	return !server, nil
}
