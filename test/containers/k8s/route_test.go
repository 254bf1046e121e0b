//go:build containers

package k8s_test

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/consul-init/consul-init/test/containers/sandbox"
)

const namespacePath = "/api/v1/namespaces/consul"

// startProxy returns a way to the Kubernetes API, which relays requests to pods on any cluster, and retries none.
func startProxy(t *testing.T, shell sandbox.Shell) http.RoundTripper {
	t.Helper()
	socket := filepath.Join(t.TempDir(), "proxy")
	shell = shell.With("SOCKET="+socket, "TEST_PID="+strconv.Itoa(os.Getpid()))
	// It runs outside the sandbox, so it has to watch for the end of the test itself.
	shell.Daemon(t, "kubectl proxy", `bash -c 'kubectl proxy --unix-socket "$SOCKET" &
		while kill -0 "$TEST_PID" && [ -d "${SOCKET%/*}" ]; do sleep 1; done
		kill $!'`)
	shell.Await(t, time.Minute, `test -S "$SOCKET"`)
	return &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}}
}

// route redirects requests for Consul's API, and adds the token.
type route struct {
	next                        http.RoundTripper
	scheme, host, prefix, token string
}

func (r route) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.URL.Scheme = r.scheme
	request.URL.Host = r.host
	request.URL.Path = r.prefix + request.URL.Path
	request.Header.Set("X-Consul-Token", r.token)
	return r.next.RoundTrip(request)
}

func (n namespace) apiPort() (scheme, port string) {
	if n.token != "" && !n.plainHTTP {
		return "https", "8501"
	}
	return "http", "8500"
}

// relayTo goes through the Kubernetes API, to one of its "pods" or "services".
func (n namespace) relayTo(kind, name string) route {
	scheme, port := n.apiPort()
	prefix := path.Join(namespacePath, kind, scheme+":"+name+":"+port, "proxy")
	return route{next: n.proxy, scheme: "http", host: "localhost", prefix: prefix, token: n.token}
}

// clientService goes as a workload would, if the node is the test's own. A busy API server then fails no write.
func (n namespace) clientService(t *testing.T) route {
	t.Helper()
	if n.node == nil {
		return n.relayTo("services", "consul-client")
	}
	direct := &http.Transport{DialContext: n.node.Dial, DisableKeepAlives: n.service != ""}
	t.Cleanup(direct.CloseIdleConnections)
	scheme, port := n.apiPort()
	if scheme == "https" {
		direct.TLSClientConfig = &tls.Config{ServerName: "consul-client.consul", RootCAs: x509.NewCertPool()}
		direct.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(n.secret(t, "consul-ca", "ca.pem")))
	}
	service := cmp.Or(n.service, "consul-client")
	address := n.Run(t, kubectl+"get service "+service+" --output 'jsonpath={.spec.clusterIP}'")
	return route{next: direct, scheme: scheme, host: net.JoinHostPort(address, port), token: n.token}
}
