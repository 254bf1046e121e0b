// Package lifecycle serves a pod after its agent has started: waiting for a
// leader, readiness, and leaving. It finds the agent by Consul's own client
// settings: CONSUL_HTTP_ADDR, the token and the TLS variables.
package lifecycle

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/internal/exit"
)

// Agent is the local agent's HTTP API.
type Agent struct {
	client  *api.Client
	address string
	token   string
}

// Connect reads the client settings. It sends nothing yet.
func Connect() (*Agent, error) {
	config := api.DefaultNonPooledConfig()
	client, err := api.NewClient(config)
	if err != nil {
		return nil, exit.Errorf(exit.CheckFailed,
			"Check CONSUL_HTTP_ADDR, CONSUL_HTTP_TOKEN_FILE, CONSUL_CACERT, CONSUL_CLIENT_CERT and CONSUL_CLIENT_KEY.",
			"Consul's client settings are unusable: %v", err)
	}
	// An address may hold a password.
	address := config.Address[strings.LastIndex(config.Address, "@")+1:]
	return &Agent{client: client, address: address, token: config.Token}, nil
}

var errNoAnswer = errors.New("no answer in time")

// within abandons call when ctx ends: not every call of consul/api takes a context.
func within[T any](ctx context.Context, call func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		value, err := call()
		done <- outcome{value, err}
	}()
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
		var none T
		return none, errNoAnswer
	}
}

// leader returns the leader's address, or why there is none.
func (a *Agent) leader(ctx context.Context) (string, *exit.Error) {
	leader, err := within(ctx, func() (string, error) {
		return a.client.Status().LeaderWithQueryOptions(new(api.QueryOptions).WithContext(ctx))
	})
	if err != nil {
		return "", a.explain(err)
	}
	if leader == "" {
		return "", exit.Errorf(exit.Unavailable, "Bring a quorum of servers up.", "the agent at %s knows no leader", a.address)
	}
	return leader, nil
}

func (a *Agent) explain(err error) *exit.Error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = errNoAnswer
	}
	text := fmt.Sprintf("%.200s", strings.Join(strings.Fields(a.withoutToken(err.Error())), " "))
	status, answered := errors.AsType[api.StatusError](err)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case answered && status.Code == http.StatusForbidden:
		return exit.Errorf(exit.CheckFailed, "Set CONSUL_HTTP_TOKEN or CONSUL_HTTP_TOKEN_FILE to a token with agent:write for this node.",
			"the agent at %s denies the token: %s", a.address, text)
	case badCertificate || strings.Contains(text, "HTTPS") || strings.Contains(text, "tls:"):
		return exit.Errorf(exit.Unavailable, "Check the scheme in CONSUL_HTTP_ADDR, and CONSUL_CACERT, CONSUL_CLIENT_CERT and CONSUL_TLS_SERVER_NAME.",
			"TLS with the agent at %s fails: %s", a.address, text)
	case answered:
		return exit.Errorf(exit.Unavailable, "Check that the servers are up, and that the agent has joined them.", "the agent at %s says: %s", a.address, text)
	}
	return exit.Errorf(exit.Unavailable, "Check that the agent runs, and that CONSUL_HTTP_ADDR points to it.", "the agent at %s does not answer: %s", a.address, text)
}

func (a *Agent) withoutToken(text string) string {
	if a.token == "" {
		return text
	}
	return strings.ReplaceAll(text, a.token, "<redacted>")
}
