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
	// tokenWithheld means that the user has set a token, which it is not safe to send.
	tokenWithheld bool
}

func newClient(config *api.Config) (*Client, error) {
	// NewClient completes config: it splits the address, and reads the files.
	apiClient, err := api.NewClient(config)
	if err != nil {
		return nil, hideMisplacedSecrets(err)
	}

	// An address may hold a password, ahead of an @.
	hostStart := strings.LastIndex(config.Address, "@") + 1
	c := &Client{api: apiClient, address: config.Address[hostStart:], token: secret.New(config.Token)}
	config.HttpClient.Transport = guardedTransport{client: c, next: config.HttpClient.Transport}
	// A redirect would take the token along.
	config.HttpClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return c, nil
}

// guardedTransport bounds each reply, and removes the token from a request that must not carry it.
type guardedTransport struct {
	client *Client
	next   http.RoundTripper
}

// omitTokenKey marks the context of a request that must not carry the token.
type omitTokenKey struct{}

// postKey marks the context of a request that must be a POST, which the library cannot send to a path of our choice.
type postKey struct{}

// WithoutToken returns a context under which a Client sends no token.
func WithoutToken(ctx context.Context) context.Context {
	return context.WithValue(ctx, omitTokenKey{}, true)
}

func (g guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	omitToken := request.Context().Value(omitTokenKey{}) != nil
	if omitToken || !g.client.SendsToken() {
		request.Header.Del("X-Consul-Token")
	}
	if request.Context().Value(postKey{}) != nil {
		request.Method = http.MethodPost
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

// Token returns the token that requests carry.
func (c *Client) Token() secret.Text { return c.token }

func (c *Client) get(ctx context.Context, path string, reply any, options api.QueryOptions) error {
	_, err := c.api.Raw().Query(path, reply, options.WithContext(ctx))
	return c.explain(ctx, err)
}

func (c *Client) put(ctx context.Context, path string) error {
	_, err := c.api.Raw().Write(path, nil, nil, new(api.WriteOptions).WithContext(ctx))
	return c.explain(ctx, err)
}

// explain turns an error of consul/api into one that is short, and holds no token.
func (c *Client) explain(ctx context.Context, err error) error {
	status, answered := errors.AsType[api.StatusError](err)
	_, notJSON := errors.AsType[*json.SyntaxError](err)
	_, otherJSON := errors.AsType[*json.UnmarshalTypeError](err)
	_, tooLong := errors.AsType[*http.MaxBytesError](err)
	switch {
	case answered:
		return &StatusError{Code: status.Code, Text: oneLine(status.Body, c.token)}
	case notJSON || otherJSON:
		return ErrGarbled
	case tooLong:
		return fmt.Errorf("the reply is longer than %d MB", maxBodySize>>20)
	}
	return sanitize(ctx, err, c.token)
}
