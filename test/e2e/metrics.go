//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"io"
	"net/http"
)

// watchAddr is on the host's own loopback, and not where a test's other watch may listen.
const watchAddr = "127.0.0.1:9502"

// Watch starts a watch that only looks, for Metrics to read. rest may add the agent's command.
func (n *Node) Watch(rest ...string) *Node {
	return n.Tool(nil, append([]string{"watch", "--interval=1s", "--rejoin=off", "--listen=" + watchAddr}, rest...)...)
}

// Metrics returns those of the watch that Watch has started on the host. Before its first look, that is an error.
func (n *Node) Metrics() (string, error) {
	client := http.Client{Transport: &http.Transport{DialContext: n.Dial, DisableKeepAlives: true}}
	reply, err := client.Get("http://" + watchAddr + "/metrics")
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if len(body) == 0 {
		return "", errors.Join(errors.New("watch has yet to look"), err)
	}
	return string(body), err
}

// MetricsSay waits until Metrics has all the words, and returns it.
func (n *Node) MetricsSay(words ...string) (text string) {
	n.T.Helper()
	n.World.Until(fmt.Sprintf("the metrics of %s say %q", n.Name, words), func() (err error) {
		text, err = n.Metrics()
		if err == nil && !HoldsAll(text, words...) {
			return errors.New(text)
		}
		return err
	})
	return text
}

// Alerts waits until the metrics of a watch beside the agent would, if they lasted, fire a
// shipped alert whose name matches pattern. It needs the build tag monitoring, and else does nothing.
func (n *Node) Alerts(pattern string) {
	n.T.Helper()
	n.untilMetrics("fire "+pattern, func(lasting History) error { return lasting.Fires(n.T, pattern) })
}

// AlertsNobody is like Alerts, for metrics that fire none.
func (n *Node) AlertsNobody() {
	n.T.Helper()
	n.untilMetrics("fire no alert", func(lasting History) error { return lasting.FiresNone(n.T) })
}

func (n *Node) untilMetrics(what string, judge func(History) error) {
	n.T.Helper()
	if !withPromtool {
		return
	}
	// Each try has a watch of its own, since a client's keeps its results for minutes.
	n.World.UntilSlowly("the metrics of "+n.Name+" "+what, func() error {
		defer n.Watch().Kill()
		text := n.MetricsSay()
		if err := judge(Lasting(text)); err != nil {
			return fmt.Errorf("%w\n%s", err, text)
		}
		return nil
	})
}

// IsBroken waits until doctor fails with words, and an alert would fire.
func (n *Node) IsBroken(words ...string) {
	n.T.Helper()
	n.DoctorSays(78, words...)
	n.Alerts(AnyAlert)
}
