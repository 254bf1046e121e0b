//go:build containers && life

package systemd_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/containers/manual"
	"github.com/consul-init/consul-init/test/containers/sandbox"
	"github.com/consul-init/consul-init/test/containers/writer"
	"github.com/consul-init/consul-init/test/rig"
)

var servers = []string{"server-1", "server-2", "server-3"}

const (
	client = "client"
	// bystander is a client outside the inventory. The writer uses it, since a client serves nothing while it restarts.
	bystander       = "bystander"
	managementToken = "playbook-test"
)

// fleet is five hosts on one network, which have the deb and its drop-in.
type fleet struct {
	hosts   map[string]host
	ansible sandbox.Shell
	roll    string
}

func TestPlaybookRolls(t *testing.T) {
	const acl = `acl { enabled = true, default_policy = "deny", tokens { initial_management = %[1]q, agent = %[1]q } }`
	f := newFleet(t, os.Getenv("CONSUL"), fmt.Sprintf(acl, managementToken))
	token := f.issueToken(t)

	for i := range 3 {
		t.Run(fmt.Sprint("roll ", i+1), func(t *testing.T) {
			f.underWrites(t, func(before rig.Cluster) {
				out := f.rollInOrder(t, before.Leader)
				if strings.Contains(out, token) {
					t.Error("Ansible's output shows the token")
				}
			}).ExpectNoOutage(t)
		})
	}
	t.Run("a server that does not return stops it", func(t *testing.T) {
		// No check can foresee this fault.
		const fault = "/etc/systemd/system/consul.service.d/fault.conf"
		for _, name := range servers {
			f.hosts[name].write(fault, "[Service]\nExecStartPre=/bin/false")
		}
		f.underWrites(t, func(rig.Cluster) {
			before := f.starts()
			if _, err := f.ansible.Try(f.roll); err == nil {
				t.Error("the playbook succeeded")
			}
			if touched := f.restartedSince(before); len(touched) != 1 {
				t.Errorf("it stopped %v, want one server", touched)
			}
			for _, name := range servers {
				f.hosts[name].run("rm " + fault + "; systemctl daemon-reload; systemctl start consul")
			}
		}).ExpectNoOutage(t)
	})
	t.Run("a fault stops it before any restart", func(t *testing.T) {
		f.hosts[client].write("/etc/consul.d/broken.hcl", "ports {")
		f.expectRefusal(t, f.roll, "broken.hcl")
		f.hosts[client].run("rm /etc/consul.d/broken.hcl")

		const tokenAsVariable = ` --extra-vars '{"consul_environment": {"CONSUL_HTTP_TOKEN": "x"}}'`
		f.expectRefusal(t, f.roll+tokenAsVariable, "CONSUL_HTTP_TOKEN_FILE")

		const listServerAsClient = `printf '[consul_clients]\nserver-1\n' > "$ANSIBLE_HOME/more"; `
		f.expectRefusal(t, listServerAsClient+f.roll+` --inventory "$ANSIBLE_HOME/more"`, "consul_servers alone")

		f.hosts["server-3"].run("systemctl stop consul")
		f.expectRefusal(t, f.roll, "quorum")
		f.hosts["server-3"].run("systemctl start consul")
		f.awaitHealth(t)
	})
}

// Consul 1.7 hands no leadership over, so failed writes are figures here. Lost ones are failures.
func TestPlaybookUpgrades(t *testing.T) {
	f := newFleet(t, os.Getenv("OLD_CONSUL"), "")
	expectVersion := func(want string) {
		for _, name := range append(servers, client) {
			f.hosts[name].says("0", "consul info", "\tversion = "+want)
		}
	}
	expectVersion("1.7.3")
	f.roll += " --extra-vars consul_pause=0"
	f.underWrites(t, func(before rig.Cluster) {
		for _, h := range f.hosts {
			h.receive(os.Getenv("CONSUL"), "/usr/bin/consul")
		}
		f.rollInOrder(t, before.Leader)
	})
	expectVersion("1.14.11")
}

func newFleet(t *testing.T, consul, config string) fleet {
	t.Helper()
	network := sandbox.NewSwitch(t)
	dir := t.TempDir()
	roll := manual.Open(t, "hosts.md").Commands(t, "Roll the agents")
	f := fleet{hosts: map[string]host{}, roll: strings.TrimSpace(roll)}
	type group struct {
		Hosts map[string]map[string]string `json:"hosts"`
	}
	inventory := map[string]group{
		"consul_servers": {Hosts: map[string]map[string]string{}},
		"consul_clients": {Hosts: map[string]map[string]string{}},
	}

	for i, name := range append(servers, client, bystander) {
		h := bootHost(t, config)
		address := fmt.Sprint("10.88.0.", i+1)
		f.hosts[name] = h
		network.Plug(t, h.box, address+"/24")
		h.receive(consul, "/usr/bin/consul")
		h.receivePackage("deb")
		// Consul's default timing, which a busy machine needs.
		h.write("/etc/consul.d/fleet.hcl",
			`performance { raft_multiplier = 5 }, retry_join = ["10.88.0.1", "10.88.0.2", "10.88.0.3"]`)
		h.write("/etc/consul.d/node.json", asJSON(t, map[string]string{"node_name": name, "bind_addr": address}))
		// Ansible's local connection runs each module with this Python, which is the host's.
		connection := map[string]string{
			"ansible_connection":         "local",
			"ansible_python_interpreter": h.Launcher(t, "python3"),
		}
		if slices.Contains(servers, name) {
			h.write("/etc/consul.d/server.hcl", "server = true, bootstrap_expect = 3")
			inventory["consul_servers"].Hosts[name] = connection
		} else if name == client {
			inventory["consul_clients"].Hosts[name] = connection
		}
		h.run("dpkg --install /tmp/package.deb\n" + h.turnOn() + "systemctl start --no-block consul")
	}

	path := filepath.Join(dir, "inventory.json")
	if err := os.WriteFile(path, []byte(asJSON(t, inventory)), 0o600); err != nil {
		t.Fatal(err)
	}
	f.ansible = sandbox.Host().In(manual.Repository(t)).With("INVENTORY="+path, "LC_ALL=C.UTF-8",
		"ANSIBLE_HOME="+dir, "ANSIBLE_REMOTE_TEMP="+dir, "ANSIBLE_PIPELINING=true", "ANSIBLE_VERBOSITY=3")
	f.awaitHealth(t)
	return f
}

func asJSON[T any](t *testing.T, value T) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// issueToken gives the playbook a token with just the rights that the page names.
func (f fleet) issueToken(t *testing.T) string {
	t.Helper()
	acl := f.agent(client).ACL()
	const rules = `agent_prefix "" { policy = "write" } operator = "read"`
	policy, _, err := acl.PolicyCreate(&api.ACLPolicy{Name: "roll", Rules: rules}, nil)
	if err != nil {
		t.Fatal(err)
	}
	token, _, err := acl.TokenCreate(&api.ACLToken{Policies: []*api.ACLLink{{ID: policy.ID}}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, h := range f.hosts {
		h.write("/root/token", token.SecretID)
	}
	f.ansible.Run(t, `cd "$ANSIBLE_HOME"; mkdir group_vars
		echo 'consul_environment: {CONSUL_HTTP_TOKEN_FILE: /root/token}' > group_vars/all`)
	return token.SecretID
}

// toAgent reaches the API on a host's loopback, with the management token.
type toAgent struct{ http.RoundTripper }

func (to toAgent) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("X-Consul-Token", managementToken)
	return to.RoundTripper.RoundTrip(request)
}

func (f fleet) route(name string) toAgent {
	dial := func(ctx context.Context, network, _ string) (net.Conn, error) {
		return f.hosts[name].box.Dial(ctx, network, "127.0.0.1:8500")
	}
	return toAgent{RoundTripper: &http.Transport{DisableKeepAlives: true, DialContext: dial}}
}

func (f fleet) agent(name string) rig.API { return rig.NewAPI("localhost", f.route(name)) }

func (f fleet) awaitHealth(t *testing.T) rig.Cluster {
	t.Helper()
	var agents []rig.API
	for _, name := range append(servers, client, bystander) {
		agents = append(agents, f.agent(name))
	}
	var cluster rig.Cluster
	sandbox.Eventually(t, 2*patience, func() (err error) {
		cluster, err = rig.Survey(agents...)
		if err != nil {
			return err
		}
		return cluster.AllVote()
	})
	return cluster
}

func (f fleet) underWrites(t *testing.T, event func(before rig.Cluster)) writer.Writes {
	t.Helper()
	before := f.awaitHealth(t)
	w := writer.Start(t, f.route(bystander))
	start := time.Now()
	event(before)
	f.awaitHealth(t)
	writes := w.Stop()
	t.Logf("%.0f s, %v", time.Since(start).Seconds(), writes)
	for _, name := range servers {
		w.ExpectHeldBy(t, name, f.agent(name))
	}
	return writes
}

// starts says when each unit was last started, in a form that sorts. The hosts share a clock.
func (f fleet) starts() map[string]string {
	starts := map[string]string{}
	for name, h := range f.hosts {
		starts[name] = h.run(`printf %020d "$(systemctl show --value --property InactiveExitTimestampMonotonic consul)"`)
	}
	return starts
}

// restartedSince returns the hosts in the order of their restarts.
func (f fleet) restartedSince(before map[string]string) []string {
	now := f.starts()
	maps.DeleteFunc(now, func(name, start string) bool { return before[name] == start })
	return slices.SortedFunc(maps.Keys(now), func(a, b string) int { return cmp.Compare(now[a], now[b]) })
}

func (f fleet) rollInOrder(t *testing.T, leader string) string {
	t.Helper()
	before := f.starts()
	out := f.ansible.Run(t, f.roll)
	if order := f.restartedSince(before); len(order) != 4 || order[2] != leader || order[3] != client {
		t.Errorf("it restarted %v, want two followers, then %s, then the client", order, leader)
	}
	return out
}

func (f fleet) expectRefusal(t *testing.T, script, cause string) {
	t.Helper()
	before := f.starts()
	// Only a failure's own lines may name the cause.
	_, err := f.ansible.With("ANSIBLE_VERBOSITY=0", "SCRIPT="+script).Try(`bash -ec "$SCRIPT" | grep ^fatal:`)
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("want a failure that names %q, got: %v", cause, err)
	}
	if touched := f.restartedSince(before); len(touched) > 0 {
		t.Errorf("it restarted %v", touched)
	}
}
