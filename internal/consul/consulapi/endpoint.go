package consulapi

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/internal/host/secret"
)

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
			return nil, hideMisplacedSecrets(err)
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

// hideMisplacedSecrets keeps a token or a key out of err, if it was given in place of its file.
func hideMisplacedSecrets(err error) error {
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
