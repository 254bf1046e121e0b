//go:build linux

package watch

import (
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/consul-init/consul-init/test/e2e"
)

func httpGet(n *e2e.Node, port int, path string) (string, error) {
	client := http.Client{Transport: &http.Transport{DialContext: n.World.Hub.Dial, DisableKeepAlives: true}}
	reply, err := client.Get(fmt.Sprintf("http://%v:%d%s", n.Addr, port, path))
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	return string(body), err
}

func metricsSay(n *e2e.Node, words ...string) (text string) {
	n.T.Helper()
	n.World.Until(fmt.Sprintf("the metrics say %q", words), func() (err error) {
		text, err = httpGet(n, 9501, "/metrics")
		if !e2e.HoldsAll(text, words...) {
			return errors.Join(errors.New(text), err)
		}
		return nil
	})
	return text
}
