package consulapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/internal/host/secret"
)

const maxBodySize = 4 << 20

// Client is one agent's HTTP API.
type Client struct {
	http *http.Client
	// base has the scheme, the host, any path prefix, and the query of every request.
	base    url.URL
	address string
	token   secret.Text
	auth    *api.HttpBasicAuth
}

// Local finds the agent by Consul's own client variables: CONSUL_HTTP_ADDR, the
// token and the TLS settings. It sends nothing yet.
func Local() (*Client, error) {
	// The library quotes these where it cannot use them.
	for _, name := range []string{api.HTTPSSLEnvName, api.HTTPSSLVerifyEnvName, api.HTTPTLSServerName} {
		if value := os.Getenv(name); secret.Show(value) != value {
			return nil, fmt.Errorf("%s holds what may be a secret", name)
		}
	}
	config := api.DefaultNonPooledConfig()
	// NewClient completes config: it splits the address, and reads the files.
	if _, err := api.NewClient(config); err != nil {
		return nil, withoutValues(err)
	}
	config.HttpClient.CheckRedirect = stay
	// An address may hold a password.
	address := config.Address[strings.LastIndex(config.Address, "@")+1:]
	query := url.Values{}
	for key, value := range map[string]string{"ns": config.Namespace, "partition": config.Partition} {
		if value != "" {
			query.Set(key, value)
		}
	}
	base := url.URL{Scheme: config.Scheme, Host: address, Path: config.PathPrefix, RawQuery: query.Encode()}
	if strings.Contains(address, "/") {
		base.Host = "localhost" // the transport dials the Unix socket
	}
	return &Client{http: config.HttpClient, base: base, address: address, token: secret.New(config.Token), auth: config.HttpAuth}, nil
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

// stay follows no redirect, which would take the token along.
func stay(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// Settings say how an agent's own host reaches it.
type Settings struct {
	HTTPPort, HTTPSPort int
	TLS                 TLS
}

// ErrNoHTTP is At's error for settings that have no HTTP or HTTPS port.
var ErrNoHTTP = errors.New("the agent has its HTTP API turned off")

// At returns a client for the agent at addr. It uses no proxy, and takes nothing from the environment.
func At(addr netip.Addr, s Settings, token secret.Text) (*Client, error) {
	transport := &http.Transport{DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10}
	scheme, port := "http", s.HTTPPort
	switch {
	case s.HTTPSPort > 0:
		config, err := s.TLS.config()
		if err != nil {
			return nil, err
		}
		scheme, port, transport.TLSClientConfig = "https", s.HTTPSPort, config
	case s.HTTPPort <= 0:
		return nil, ErrNoHTTP
	}
	address := netip.AddrPortFrom(addr, uint16(port)).String()
	return &Client{
		http: &http.Client{Transport: transport, CheckRedirect: stay},
		base: url.URL{Scheme: scheme, Host: address}, address: address, token: token,
	}, nil
}

// Address is where the agent is, for messages.
func (c *Client) Address() string { return c.address }

// SendsToken reports whether requests carry a token.
func (c *Client) SendsToken() bool { return c.token.IsSet() }

// Get decodes the JSON reply to path, which may have a query string.
func (c *Client) Get(ctx context.Context, path string, reply any) error {
	return c.getAlso(ctx, path, reply)
}

// getAlso takes the statuses in also for success too.
func (c *Client) getAlso(ctx context.Context, path string, reply any, also ...int) error {
	body, err := c.do(ctx, http.MethodGet, path, also...)
	if err == nil && json.Unmarshal(body, reply) != nil {
		return ErrGarbled
	}
	return err
}

func (c *Client) do(ctx context.Context, method, path string, also ...int) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.url(path), nil)
	if err != nil {
		return nil, c.clean(ctx, err)
	}
	if c.token.IsSet() {
		request.Header.Set("X-Consul-Token", c.token.Reveal())
	}
	if c.auth != nil {
		request.SetBasicAuth(c.auth.Username, c.auth.Password)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.clean(ctx, err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBodySize+1))
	switch {
	case err != nil:
		return nil, c.clean(ctx, err)
	case response.StatusCode != http.StatusOK && !slices.Contains(also, response.StatusCode):
		return nil, &StatusError{Code: response.StatusCode, Text: oneLine(string(body), c.token)}
	case len(body) > maxBodySize:
		return nil, fmt.Errorf("the reply is longer than %d MB", maxBodySize>>20)
	}
	return body, nil
}

func (c *Client) url(path string) string {
	path, query, _ := strings.Cut(path, "?")
	target := c.base
	target.Path += path
	target.RawQuery = strings.Trim(query+"&"+target.RawQuery, "&")
	return target.String()
}

func (c *Client) clean(ctx context.Context, err error) error { return tidy(ctx, err, c.token) }
