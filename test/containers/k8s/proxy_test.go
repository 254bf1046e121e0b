//go:build containers

package k8s_test

import (
	"context"
	"net"
	"net/http"
	"os"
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

// relay takes requests for Consul's API to one pod or Service.
type relay struct {
	proxy         http.RoundTripper
	prefix, token string
}

// relayTo takes "pods" or "services" as kind.
func (n namespace) relayTo(kind, name string) relay {
	target := name + ":8500"
	if n.token != "" {
		target = "https:" + name + ":8501"
	}
	return relay{proxy: n.proxy, prefix: namespacePath + "/" + kind + "/" + target + "/proxy", token: n.token}
}

func (r relay) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.URL.Path = r.prefix + request.URL.Path
	request.Header.Set("X-Consul-Token", r.token)
	return r.proxy.RoundTrip(request)
}
