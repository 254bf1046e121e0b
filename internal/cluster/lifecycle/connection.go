package lifecycle

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http/httptrace"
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
	// found is the agent's process and settings, once they have been read.
	found *running.Instance
}

// Connect reads the client settings. It sends nothing yet.
func Connect() (*Connection, error) {
	a, own := new(Connection), consulapi.Endpoint{}
	if local, err := a.find(); err == nil {
		own = local.Endpoint(local.Path)
	}
	var err error
	if a.client, err = consulapi.Local(own); err != nil {
		return nil, exit.Errorf(exit.CheckFailed,
			"Check CONSUL_HTTP_ADDR, CONSUL_HTTP_TOKEN_FILE, CONSUL_CACERT, CONSUL_CLIENT_CERT and CONSUL_CLIENT_KEY.",
			"Consul's client settings are unusable: %v", err)
	}
	return a, nil
}

func (a *Connection) find() (running.Instance, error) {
	if a.found == nil {
		local, err := running.Find(nil)
		if err != nil {
			return local, err
		}
		a.found = &local
	}
	return *a.found, nil
}

// leader returns the leader's address, or why there is none.
func (a *Connection) leader(ctx context.Context) (string, *exit.Error) {
	var connected atomic.Bool
	leader, err := a.client.Leader(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}))
	switch {
	case errors.Is(err, consulapi.ErrNoAnswer) && connected.Load():
		// A client passes the question on, and holds it while it looks for a server.
		return "", a.unavailable(askDoctor, "took the request but gave no answer in time: it cannot reach a server, or is stalled")
	case err != nil:
		return "", a.explain(err, "agent:read for this node")
	case leader == "":
		return "", a.unavailable(askDoctor, "knows no leader")
	}
	return leader, nil
}

// works is nil if the leader that the agent names gets something done. One that cannot take up its work is named all the same.
func (a *Connection) works(ctx context.Context) *exit.Error {
	if err := a.client.ReadConsistently(ctx); err != nil {
		return a.unavailable(askDoctor, "names a leader, but gets no consistent read from it: "+err.Error())
	}
	return nil
}

func (a *Connection) unavailable(fix, what string) *exit.Error {
	return exit.Errorf(exit.Unavailable, fix, "the agent at %s %s", a.client.Address(), what)
}

// explain is for a request that needs permission under ACLs.
func (a *Connection) explain(err error, permission string) *exit.Error {
	text := err.Error()
	_, answered := errors.AsType[*consulapi.StatusError](err)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case consulapi.Denied(err):
		return exit.Errorf(exit.CheckFailed, "Set CONSUL_HTTP_TOKEN or CONSUL_HTTP_TOKEN_FILE to a token with "+permission+".",
			"the agent at %s denies the token: %s", a.client.Address(), text)
	case badCertificate || strings.Contains(text, "HTTPS") || strings.Contains(text, "tls:"):
		return exit.Errorf(exit.Unavailable, "Check the scheme in CONSUL_HTTP_ADDR, and CONSUL_CACERT, CONSUL_CLIENT_CERT and CONSUL_TLS_SERVER_NAME.",
			"TLS with the agent at %s fails: %s", a.client.Address(), text)
	case answered:
		return a.unavailable(askDoctor, "says: "+text)
	}
	return a.unavailable("Check that the agent runs, and that CONSUL_HTTP_ADDR points to it.", "does not answer: "+text)
}
