package lifecycle

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http/httptrace"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/gather/running"
	"github.com/consul-init/consul-init/internal/host/exit"
)

// askDoctor is the fix wherever one agent's answer does not show the cause.
const askDoctor = "Run `consul-init doctor` beside the agent to learn why."

// Connection is the local agent's HTTP API.
type Connection struct {
	client *consulapi.Client
	// findLocal reads the process and the settings of the agent that runs here.
	findLocal func() (running.Instance, error)
	// found keeps its result.
	found *running.Instance
	raft  raftCache
}

// Connect reads the client settings. It sends nothing yet.
func Connect() (*Connection, error) {
	return connect(func() (running.Instance, error) { return running.Find(nil) })
}

func connect(findLocal func() (running.Instance, error)) (*Connection, error) {
	c := &Connection{findLocal: findLocal}
	var endpoint consulapi.Endpoint
	if local, err := c.local(); err == nil {
		endpoint = local.Endpoint(local.Path)
	}

	client, err := consulapi.Local(endpoint)
	if err != nil {
		return nil, exit.Errorf(exit.CheckFailed,
			"Check CONSUL_HTTP_ADDR, CONSUL_HTTP_TOKEN_FILE, CONSUL_CACERT, CONSUL_CLIENT_CERT and CONSUL_CLIENT_KEY.",
			"Consul's client settings are unusable: %v", err)
	}
	c.client = client
	return c, nil
}

// local returns the agent that runs here. CONSUL_HTTP_ADDR may name another.
func (c *Connection) local() (running.Instance, error) {
	if c.found != nil {
		return *c.found, nil
	}
	local, err := c.findLocal()
	if err == nil {
		c.found = &local
	}
	return local, err
}

// localIfSame returns the agent that runs here, if that is the one whose API is asked.
func (c *Connection) localIfSame() (running.Instance, bool) {
	local, err := c.local()
	return local, err == nil && isOnHost(c.client.Address(), local.Network.Local)
}

// readRaft returns the raft configuration in the local server's own log, however old.
func (c *Connection) readRaft(local running.Instance) ([]consulapi.RaftServer, error) {
	return c.raft.servers(local.Path(local.Config.DataDir.V), local.RunID)
}

// isOnHost reports whether the address of an API is sure to lead to the host with the given addresses.
func isOnHost(address string, hostAddrs []netip.Addr) bool {
	if addr, err := netip.ParseAddrPort(address); err == nil {
		return addr.Addr().IsLoopback() || slices.Contains(hostAddrs, addr.Addr())
	}
	isSocket := strings.Contains(address, "/")
	return isSocket || strings.HasPrefix(address, "localhost:")
}

// lacksToken reports whether ACLs are likely to deny a request. Consul logs
// each denial, so such a request is made last, or not at all.
func (c *Connection) lacksToken(local running.Instance) bool {
	return local.Config.ACLsEnabled() && !c.client.SendsToken()
}

// leader returns the leader's address, or why there is none.
func (c *Connection) leader(ctx context.Context) (string, *exit.Error) {
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	leader, err := c.client.Leader(httptrace.WithClientTrace(ctx, trace))
	if consulapi.Limited(err) {
		if named := c.leaderOverRPC(ctx); named.IsValid() {
			return named.String(), nil
		}
	}

	switch {
	case errors.Is(err, consulapi.ErrNoAnswer) && connected.Load():
		// A client passes the question on, and holds it while it looks for a server.
		return "", c.unavailable(askDoctor, "took the request but gave no answer in time: it cannot reach a server, or is stalled")
	case err != nil:
		return "", c.explain(err, "agent:read for this node")
	case leader == "":
		return "", c.unavailable(askDoctor, "knows no leader")
	}
	return leader, nil
}

// leaderOverRPC asks the servers themselves, which exempt that question from their rate limits. A client's own limit does not.
func (c *Connection) leaderOverRPC(ctx context.Context) netip.AddrPort {
	local, beside := c.localIfSame()
	if !beside {
		return netip.AddrPort{}
	}
	list, _ := local.Gossip().Members(ctx, local.Network.LocalAddr())
	var servers []netip.AddrPort
	for _, server := range list.Servers() {
		if addr, has := server.Port("port"); has {
			servers = append(servers, addr)
		}
	}

	statuses := local.RPC().Poll(ctx, servers)
	if len(statuses) == 0 {
		return netip.AddrPort{}
	}
	return statuses[len(statuses)-1].Leader
}

// checkLeaderWorks is nil if the leader serves a read. Agents name a leader even if it cannot take up its work.
func (c *Connection) checkLeaderWorks(ctx context.Context) *exit.Error {
	if err := c.client.ReadConsistently(ctx); err != nil {
		return c.unavailable(askDoctor, "names a leader, but gets no consistent read from it: "+err.Error())
	}
	return nil
}

// unavailable returns an error whose cause is "the agent at ADDRESS", followed by what.
func (c *Connection) unavailable(fix, what string) *exit.Error {
	return exit.Errorf(exit.Unavailable, fix, "the agent at %s %s", c.client.Address(), what)
}

// explain gives the error of a request a cause and a fix. permission is what the request needs under ACLs.
func (c *Connection) explain(err error, permission string) *exit.Error {
	text := err.Error()
	_, answered := errors.AsType[*consulapi.StatusError](err)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)

	switch {
	case consulapi.Denied(err):
		return exit.Errorf(exit.CheckFailed,
			"Set CONSUL_HTTP_TOKEN or CONSUL_HTTP_TOKEN_FILE to a token with "+permission+".",
			"the agent at %s denies the token: %s", c.client.Address(), text)
	case badCertificate || strings.Contains(text, "HTTPS") || strings.Contains(text, "tls:"):
		return exit.Errorf(exit.Unavailable,
			"Check the scheme in CONSUL_HTTP_ADDR, and CONSUL_CACERT, CONSUL_CLIENT_CERT and CONSUL_TLS_SERVER_NAME.",
			"TLS with the agent at %s fails: %s", c.client.Address(), text)
	case answered:
		return c.unavailable(askDoctor, "says: "+text)
	}
	return c.unavailable("Check that the agent runs, and that CONSUL_HTTP_ADDR points to it.", "does not answer: "+text)
}
