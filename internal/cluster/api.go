package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"

	"github.com/hashicorp/consul/api"
)

// API is how to reach a peer's HTTP API. Peers are taken to be set up like the
// agent itself.
type API struct {
	HTTPPort, HTTPSPort int
	Token               string
	// UsesTLS keeps Token off plain HTTP.
	UsesTLS                           bool
	CAFile, CAPath, CertFile, KeyFile string
	// ServerName is the name that a peer's certificate must hold. If it is empty,
	// any certificate of the agent's CA will do, as in Consul.
	ServerName string
}

// Member is a member of the LAN gossip pool that has not left.
type Member struct {
	Name, ID string
	Addr     netip.AddrPort
	Alive    bool
}

var errFiltered = errors.New("ACLs hide members from the agent's token")

func (a API) hasLeader(ctx context.Context, peer netip.AddrPort) (bool, error) {
	a.Token = ""
	client, _, err := a.client(ctx, peer)
	if err != nil {
		return false, err
	}
	leader, err := client.Status().Leader()
	return leader != "", err
}

// members returns errFiltered beside a list that may be partial.
func (a API) members(ctx context.Context, peer netip.AddrPort) ([]Member, error) {
	const serfAlive, serfLeaving, serfLeft = 1, 2, 3
	client, guard, err := a.client(ctx, peer)
	if err != nil {
		return nil, err
	}
	listed, err := client.Agent().Members(false)
	if status := new(api.StatusError); errors.As(err, status) {
		// The body is the peer's text, and may echo the token.
		return nil, fmt.Errorf("HTTP status %d", status.Code)
	}
	if err != nil {
		return nil, err
	}
	var members []Member
	listsServer := false
	for _, member := range listed {
		if member == nil || member.Status == serfLeaving || member.Status == serfLeft {
			continue
		}
		addr, _ := netip.ParseAddr(member.Addr)
		m := Member{member.Name, member.Tags["id"], netip.AddrPortFrom(addr, member.Port), member.Status == serfAlive}
		members = append(members, m)
		listsServer = listsServer || m.Addr == peer || member.Tags["role"] == "consul"
	}
	// Older versions filter without the header. A whole list has the peer, or a server.
	if guard.filtered || !listsServer {
		return members, errFiltered
	}
	return members, nil
}

func (a API) client(ctx context.Context, peer netip.AddrPort) (*api.Client, *guard, error) {
	transport := &http.Transport{DisableKeepAlives: true}
	g := &guard{ctx: ctx, next: transport, scheme: "http", token: a.Token}
	port := a.HTTPPort
	if a.HTTPSPort > 0 {
		var err error
		if transport.TLSClientConfig, err = a.tlsConfig(); err != nil {
			return nil, nil, err
		}
		g.scheme, port = "https", a.HTTPSPort
	} else if a.UsesTLS {
		g.token = ""
	}
	if port <= 0 {
		return nil, nil, errors.New("the agent has its HTTP API turned off")
	}
	client, err := api.NewClient(&api.Config{
		Address: net.JoinHostPort(peer.Addr().String(), fmt.Sprint(port)),
		HttpClient: &http.Client{
			Transport:     g,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	})
	return client, g, err
}

func (a API) tlsConfig() (*tls.Config, error) {
	config, err := api.SetupTLSConfig(&api.TLSConfig{CAFile: a.CAFile, CAPath: a.CAPath, CertFile: a.CertFile, KeyFile: a.KeyFile})
	if err != nil {
		return nil, err
	}
	config.ServerName = a.ServerName
	if a.ServerName == "" && config.RootCAs != nil {
		config.InsecureSkipVerify = true // VerifyConnection checks the chain
		config.VerifyConnection = func(state tls.ConnectionState) error {
			options := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
			for _, cert := range state.PeerCertificates[1:] {
				options.Intermediates.AddCert(cert)
			}
			_, err := state.PeerCertificates[0].Verify(options)
			return err
		}
	}
	return config, nil
}

// guard overrules what consul/api takes from the environment, which describes
// the local agent and not a peer, and bounds the reply.
type guard struct {
	ctx           context.Context
	next          http.RoundTripper
	scheme, token string
	filtered      bool
}

func (g *guard) RoundTrip(request *http.Request) (*http.Response, error) {
	const maxBodySize = 32 << 20
	request = request.Clone(g.ctx)
	request.URL.Scheme, request.URL.RawQuery, request.Header = g.scheme, "", http.Header{}
	if g.token != "" {
		request.Header.Set("X-Consul-Token", g.token)
	}
	response, err := g.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	g.filtered = response.Header.Get("X-Consul-Results-Filtered-By-ACLs") == "true"
	response.Body = struct {
		io.Reader
		io.Closer
	}{io.LimitReader(response.Body, maxBodySize), response.Body}
	return response, nil
}
