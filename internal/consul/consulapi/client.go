package consulapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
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

// Endpoint is where an agent's own settings put its HTTP API.
type Endpoint struct {
	// URL is empty if there is no way in.
	URL string
	TLS TLS
	// Unverifiable means that only the servers have the CA of its certificate, as under auto_encrypt.
	Unverifiable bool
}

// ErrNoHTTP is the error for an Endpoint with no URL.
var ErrNoHTTP = errors.New("the agent has its HTTP API turned off")

// Local finds the agent by Consul's own client variables: CONSUL_HTTP_ADDR, the
// token and the TLS settings. Without an address it goes to own, if that has one. It sends nothing yet.
func Local(own Endpoint) (*Client, error) {
	// The library quotes these where it cannot use them.
	for _, name := range []string{api.HTTPSSLEnvName, api.HTTPSSLVerifyEnvName, api.HTTPTLSServerName} {
		if value := os.Getenv(name); secret.Show(value) != value {
			return nil, fmt.Errorf("%s holds what may be a secret", name)
		}
	}
	config := api.DefaultNonPooledConfig()
	if os.Getenv(api.HTTPAddrEnvName) != "" || own.URL == "" {
		return newClient(config)
	}
	given := config.TLSConfig
	if given.CAFile != "" || given.CAPath != "" {
		own.TLS.CAFile, own.TLS.CAPath, own.TLS.ServerName, own.Unverifiable = given.CAFile, given.CAPath, given.Address, false
	}
	if given.CertFile != "" {
		own.TLS.CertFile, own.TLS.KeyFile = given.CertFile, given.KeyFile
	}
	return own.client(config)
}

// Anonymous returns a client that sends no token.
func (e Endpoint) Anonymous() (*Client, error) {
	if e.URL == "" {
		return nil, ErrNoHTTP
	}
	// The library reads the environment's token unless it is given one.
	c, err := e.client(&api.Config{Token: "none"})
	if err == nil {
		c.token = secret.Text{}
	}
	return c, err
}

// client uses no proxy.
func (e Endpoint) client(config *api.Config) (c *Client, err error) {
	transport, isTLS := &http.Transport{DisableKeepAlives: true}, strings.HasPrefix(e.URL, "https:")
	if isTLS {
		if transport.TLSClientConfig, err = e.TLS.config(); err != nil {
			return nil, withoutValues(err)
		}
		if e.Unverifiable {
			transport.TLSClientConfig.InsecureSkipVerify, transport.TLSClientConfig.VerifyConnection = true, nil
		}
	}
	config.Address, config.Scheme, config.HttpClient = e.URL, "http", &http.Client{Transport: transport}
	if c, err = newClient(config); err == nil && isTLS && e.Unverifiable {
		c.token = secret.Text{}
	}
	return c, err
}

func newClient(config *api.Config) (c *Client, err error) {
	c = new(Client)
	// NewClient completes config: it splits the address, and reads the files.
	if c.api, err = api.NewClient(config); err != nil {
		return nil, withoutValues(err)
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

type withoutToken struct{}

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if request = request.Clone(request.Context()); !g.token.IsSet() || request.Context().Value(withoutToken{}) != nil {
		request.Header.Del("X-Consul-Token")
	}
	response, err := g.next.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxBodySize)
	}
	return response, err
}

// withoutValues keeps a token or a key out of err, if it was given in place of its file.
func withoutValues(err error) error {
	if file, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, fs.ErrPermission) {
		return file
	}
	for _, name := range []string{api.HTTPTokenFileEnvName, api.HTTPCAFile, api.HTTPCAPath, api.HTTPClientCert, api.HTTPClientKey} {
		value := os.Getenv(name)
		if _, missing := os.Stat(value); value == "" || missing == nil {
			continue
		}
		if !strings.Contains(value, "/") || secret.ShowPath(value) != value {
			return fmt.Errorf("%s does not hold the path of a file", name)
		}
		return fmt.Errorf("%s names %s, which is not there", name, value)
	}
	return err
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
	return tidy(ctx, err, c.token)
}
