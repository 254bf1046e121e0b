package consulapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/internal/host/secret"
)

const maxBodySize = 4 << 20

// Client is one agent's HTTP API.
type Client struct {
	api     *api.Client
	address string
	token   secret.Text
}

func newClient(config *api.Config) (c *Client, err error) {
	c = new(Client)
	// NewClient completes config: it splits the address, and reads the files.
	if c.api, err = api.NewClient(config); err != nil {
		return nil, hideMisplacedSecrets(err)
	}
	// An address may hold a password.
	c.address, c.token = config.Address[strings.LastIndex(config.Address, "@")+1:], secret.New(config.Token)
	config.HttpClient.Transport = guard{c, config.HttpClient.Transport}
	// A redirect would take the token along.
	config.HttpClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return c, nil
}

// guard bounds each reply, and has the last word on the token.
type guard struct {
	*Client
	next http.RoundTripper
}

type omitTokenKey struct{}

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if request = request.Clone(request.Context()); !g.token.IsSet() || request.Context().Value(omitTokenKey{}) != nil {
		request.Header.Del("X-Consul-Token")
	}
	response, err := g.next.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxBodySize)
	}
	return response, err
}

// Address is where the agent is, for messages.
func (c *Client) Address() string { return c.address }

// SendsToken reports whether requests carry a token.
func (c *Client) SendsToken() bool { return c.token.IsSet() }

// Token is the one that they carry.
func (c *Client) Token() secret.Text { return c.token }

func (c *Client) get(ctx context.Context, path string, reply any, options api.QueryOptions) error {
	_, err := c.api.Raw().Query(path, reply, options.WithContext(ctx))
	return c.clean(ctx, err)
}

func (c *Client) put(ctx context.Context, path string) error {
	_, err := c.api.Raw().Write(path, nil, nil, new(api.WriteOptions).WithContext(ctx))
	return c.clean(ctx, err)
}

func (c *Client) clean(ctx context.Context, err error) error {
	_, notJSON := errors.AsType[*json.SyntaxError](err)
	_, otherJSON := errors.AsType[*json.UnmarshalTypeError](err)
	_, tooLong := errors.AsType[*http.MaxBytesError](err)
	switch status, answered := errors.AsType[api.StatusError](err); {
	case answered:
		return &StatusError{Code: status.Code, Text: oneLine(status.Body, c.token)}
	case notJSON || otherJSON:
		return ErrGarbled
	case tooLong:
		return fmt.Errorf("the reply is longer than %d MB", maxBodySize>>20)
	}
	return sanitize(ctx, err, c.token)
}
