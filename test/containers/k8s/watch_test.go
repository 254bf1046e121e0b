//go:build containers && life

package k8s_test

import (
	"testing"
	"time"

	"github.com/consul-init/consul-init/test/containers/manual"
)

func TestLifeWatch(t *testing.T) {
	n, _ := deployBase(t)
	n.follow(t, manual.Open(t, "watch.md"), "On Kubernetes")
	n.awaitHealth(t)
	scrape := func(target, words string) {
		n.Await(t, time.Minute, kubectl+"exec "+target+" -c consul -- wget -qO- 127.0.0.1:9501/metrics | grep "+words)
	}
	scrape("consul-server-0", "'consul_init_fault_tolerance 1'")
	scrape("daemonset/consul-client", "certificate_expiry")
	n.Await(t, time.Minute, kubectl+"exec daemonset/consul-client -c consul -- cat /consul/data/consul-init/servers.json")
}
