package trial

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/rules/outcome"
)

// identityTime is how long an API at an unknown address gets to say whose it is.
const identityTime = 400 * time.Millisecond

// Read makes a consistent read through the agent's HTTP API. If that cannot be used, it goes to a server's RPC port.
// It sends no token, so a token goes only to an API that has answered as Consul does.
func (t *Trial) Read(ctx context.Context) outcome.Attempt {
	t.api, t.apiErr = t.ownAPI(ctx)
	if t.apiErr != nil {
		t.api = nil
		return t.readOverRPC(ctx, t.apiErr)
	}

	read := attempt(func() error { return t.api.TryRead(ctx) })
	isHeld := errors.Is(read.Err, consulapi.ErrNoAnswer) // as an agent does while it looks for a leader
	switch {
	case consulapi.Denied(read.Err): // the default token is refused, and the RPC port takes none
		return t.readOverRPC(ctx, read.Err)
	case read.State != outcome.Fails, isHeld, consulapi.ServerFailed(read.Err):
		return read
	}
	t.api = nil
	t.apiErr = read.Err
	return t.readOverRPC(ctx, read.Err)
}

// readOverRPC is not tried, for the reason apiErr, if this process cannot speak as the agent does.
func (t *Trial) readOverRPC(ctx context.Context, apiErr error) outcome.Attempt {
	if !t.server.Addr.IsValid() {
		return outcome.Attempt{State: outcome.Fails, Err: errNoServer}
	}
	read := attempt(func() error { return t.server.TryRead(ctx) })
	if read.State == outcome.Fails && t.lacksAgentsCertificate() {
		return outcome.Attempt{State: outcome.NotTried, Err: apiErr}
	}
	return read
}

func (t *Trial) lacksAgentsCertificate() bool {
	config := t.agent.Config
	inMemory := config.AutoTLS() || config.Cloud.V != ""
	return inMemory && !config.RPC().HasCertificate()
}

// ownAPI returns the API that the user's variables name, unless that is another agent's.
// Its services would then be looked for under this agent's name.
func (t *Trial) ownAPI(ctx context.Context) (*consulapi.Client, error) {
	api, err := t.agent.API()
	if err != nil {
		return nil, err
	}
	if t.isOwnListener(api.Address()) || t.namesThisAgent(ctx, api) {
		return api, nil
	}
	t.userMeansOtherAgent = os.Getenv("CONSUL_HTTP_ADDR") != ""
	return t.agent.Endpoint(t.agent.Path).Anonymous()
}

func (t *Trial) isOwnListener(address string) bool {
	if "unix://"+address == t.agent.Endpoint(t.agent.Path).URL {
		return true
	}
	addr, err := netip.ParseAddrPort(strings.Replace(address, "localhost:", "127.0.0.1:", 1))
	if err != nil {
		return false
	}
	config := t.agent.Config
	isOnHost := addr.Addr().IsLoopback() || slices.Contains(t.agent.Network.Local, addr.Addr())
	isOwnPort := int(addr.Port()) == config.HTTP.Port.V || int(addr.Port()) == config.HTTPS.Port.V
	return isOnHost && isOwnPort
}

func (t *Trial) namesThisAgent(ctx context.Context, api *consulapi.Client) bool {
	ctx, cancel := context.WithTimeout(ctx, identityTime)
	defer cancel()
	if _, err := api.Leader(ctx); err != nil {
		return false
	}
	self, err := api.Self(ctx)
	return err == nil && self.Name == t.agent.Config.NodeName.V
}
