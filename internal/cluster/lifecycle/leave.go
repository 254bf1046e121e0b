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

const exitPoll = 50 * time.Millisecond

// Leave makes the agent leave gracefully, and gives up after timeout. Leaving
// removes a voter, so a server leaves only with evenServer, and only alone.
func (c *Connection) Leave(ctx context.Context, timeout time.Duration, evenServer bool, log hclog.Logger) error {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	if evenServer {
		if err := c.checkMayLeave(bounded); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}

	left, err := c.leaveUnlessServer(bounded, evenServer)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, consulapi.ErrNoAnswer):
		return exit.Errorf(exit.Unavailable, "The others will mark it failed once it stops; raise --timeout if it only needs longer.",
			"the agent at %s did not leave within %v", c.client.Address(), timeout)
	case err != nil:
		return c.explain(err, "agent:write for this node")
	case left:
		log.Info("the agent has left")
	default:
		log.Info("the agent is a server and stays a voter; pass --server to remove it from the cluster")
	}
	return nil
}

// checkMayLeave guards a shutdown hook. A call from another host than the agent's is a person's command, and is obeyed.
func (c *Connection) checkMayLeave(ctx context.Context) error {
	local, beside := c.localIfSame()
	if !beside || !local.Config.Server.V {
		return nil
	}

	why, err := whyKeepVote(ctx, local)
	if err != nil {
		why = "it cannot be told whether another is stopping (" + err.Error() + ")"
	}
	if why == "" {
		return nil
	}
	return exit.Errorf(exit.Unavailable,
		"It is safe to stop it all the same. To remove it for good whatever the others do, run `consul leave`.",
		"the server keeps its vote, since %s", why)
}

// leaveUnlessServer reports whether the agent has left.
func (c *Connection) leaveUnlessServer(ctx context.Context, evenServer bool) (bool, error) {
	if !evenServer {
		self, err := c.client.Self(ctx)
		if err != nil || self.Server {
			return false, err
		}
	}

	err := c.client.Leave(ctx)
	// Consul may exit before its reply is out.
	if neterr.Dropped(err) {
		err = waitForExit(ctx, c.client.Leader)
	}
	return err == nil, err
}

// waitForExit repeats a request until the agent's port or socket is gone.
func waitForExit(ctx context.Context, request func(context.Context) (string, error)) error {
	for ctx.Err() == nil {
		_, err := request(ctx)
		if neterr.Refused(err) || errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		time.Sleep(exitPoll)
	}
	return consulapi.ErrNoAnswer
}
