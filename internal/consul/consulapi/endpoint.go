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
	// URL is empty if the API is turned off.
	URL string
	TLS TLS
	// Unverifiable means that only the servers have the CA of its certificate, as under auto_encrypt.
	Unverifiable bool
}

// ErrNoHTTP is the error for an Endpoint with no URL.
var ErrNoHTTP = errors.New("the agent has its HTTP API turned off")

// Local finds the agent by Consul's own client variables: CONSUL_HTTP_ADDR, the
// token and the TLS settings. Without an address it goes to own, if that has one.
// It sends nothing yet.
func Local(own Endpoint) (*Client, error) {
	// consul/api would quote a value of these that it cannot use.
	for _, name := range []string{api.HTTPSSLEnvName, api.HTTPSSLVerifyEnvName, api.HTTPTLSServerName} {
		if value := os.Getenv(name); secret.Show(value) != value {
			return nil, fmt.Errorf("%s holds what may be a secret", name)
		}
	}

	config := api.DefaultNonPooledConfig()
	if os.Getenv(api.HTTPAddrEnvName) != "" || own.URL == "" {
		return newClient(config)
	}

	// The environment's TLS files win over the agent's own.
	given := config.TLSConfig
	if given.CAFile != "" || given.CAPath != "" {
		own.TLS.CAFile = given.CAFile
		own.TLS.CAPath = given.CAPath
		own.TLS.ServerName = given.Address
		own.Unverifiable = false
	}
	if given.CertFile != "" {
		own.TLS.CertFile = given.CertFile
		own.TLS.KeyFile = given.KeyFile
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
	if err != nil {
		return nil, err
	}
	c.token = secret.Text{}
	c.tokenWithheld = false
	return c, nil
}

// WithToken returns a client that sends token, if that is set.
func (e Endpoint) WithToken(token secret.Text) (*Client, error) {
	if e.URL == "" || !token.IsSet() {
		return e.Anonymous()
	}
	return e.client(&api.Config{Token: token.Reveal()})
}

// client connects to the endpoint directly, whatever proxy the environment names.
func (e Endpoint) client(config *api.Config) (*Client, error) {
	isTLS := strings.HasPrefix(e.URL, "https:")
	unverified := isTLS && e.Unverifiable

	transport := &http.Transport{DisableKeepAlives: true}
	if isTLS {
		tlsConfig, err := e.TLS.config()
		if err != nil {
			return nil, hideMisplacedSecrets(err)
		}
		if unverified {
			tlsConfig.InsecureSkipVerify = true
			tlsConfig.VerifyConnection = nil
		}
		transport.TLSClientConfig = tlsConfig
	}

	config.Address = e.URL
	config.Scheme = "http" // an https URL overrides it
	config.HttpClient = &http.Client{Transport: transport}
	c, err := newClient(config)
	if err != nil {
		return nil, err
	}
	if unverified {
		// Anyone may be at the other end, so no token goes there.
		c.tokenWithheld = c.token.IsSet()
		c.token = secret.Text{}
	}
	return c, nil
}

// hideMisplacedSecrets keeps a token or a key out of err, if it was given in place of its file.
func hideMisplacedSecrets(err error) error {
	if file, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, fs.ErrPermission) {
		return file
	}
	pathVariables := []string{
		api.HTTPTokenFileEnvName, api.HTTPCAFile, api.HTTPCAPath, api.HTTPClientCert, api.HTTPClientKey,
	}
	for _, name := range pathVariables {
		value := os.Getenv(name)
		_, statErr := os.Stat(value)
		if value == "" || statErr == nil {
			continue
		}
		if !strings.Contains(value, "/") || secret.ShowPath(value) != value {
			return fmt.Errorf("%s does not hold the path of a file", name)
		}
		return fmt.Errorf("%s names %s, which is not there", name, value)
	}
	return err
}
