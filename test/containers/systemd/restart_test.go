//go:build containers

package systemd_test

import "testing"

// peerUnit runs plain Consul in the network of another host, 10.88.0.%i.
const peerUnit = `[Service]
NetworkNamespacePath=/run/netns/%i
ExecStart=/usr/bin/consul agent -config-file=/etc/consul.d/consul.hcl -node=peer-%i -bind=10.88.0.%i -data-dir=/opt/peer-%i`

func TestRestartOnlyWhileTheOthersAreAQuorum(t *testing.T) {
	h := newHost(t, `server = true, bootstrap_expect = 3
retry_join = ["10.88.0.1", "10.88.0.2", "10.88.0.3"], retry_interval = "1s"
autopilot { server_stabilization_time = "1s", min_quorum = 3 }`)
	h.write("/etc/consul.d/own.hcl", `bind_addr = "10.88.0.1"`)
	h.write("/etc/systemd/system/peer@.service", peerUnit)
	h.run(`ip link add lan up type bridge; ip address add 10.88.0.1/24 dev lan
for i in 2 3; do
  ip netns add $i
  ip link add to$i up master lan type veth peer name eth0 netns $i
  nsenter --net=/run/netns/$i sh -ec "ip address add 10.88.0.$i/24 dev eth0; ip link set eth0 up; ip link set lo up"
done`)
	h.install()
	h.run("systemctl start peer@2 peer@3 consul; consul-init wait --voter --timeout=90s")

	before := h.mainPID()
	h.says("0", h.printed("Restart"), "the agent can stop", "has a leader")
	if h.mainPID() == before {
		t.Error("the agent was not restarted")
	}

	// Right after a peer is cut off, the first probe must already refuse.
	h.says("1", `consul-init wait --can-stop --timeout=90s
		ip link set to3 down
		consul-init probe --can-stop --timeout=3s`, "10.88.0.3:8300 does not answer")
}
