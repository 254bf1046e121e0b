//go:build containers

package k8s_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/consul-init/consul-init/test/containers/sandbox"
)

const (
	serverPods = "--selector app.kubernetes.io/name=consul-server"
	clientPods = "--selector app.kubernetes.io/name=consul-client"
	serfAlive  = 1
)

// healLimit allows for Consul, which accepts a killed member at a new address only after it has been dead for 30 s.
const healLimit = 4 * time.Minute

type member struct {
	Name   string
	Addr   string
	Status int
	Tags   map[string]string
}

type catalogNode struct {
	Node    string
	Address string
}

type raftConfiguration struct {
	Servers []struct {
		Node    string
		Address string
		Leader  bool
		Voter   bool
	}
}

// health describes a cluster in which every agent's pod is ready, a live member and, for a server, a voter.
type health struct {
	leader  string
	nodeIDs map[string]string
}

func (n namespace) awaitHealth(t *testing.T) health {
	t.Helper()
	var found health
	sandbox.Eventually(t, healLimit, func() (err error) {
		found, err = n.health()
		return err
	})
	return found
}

func (n namespace) health() (health, error) {
	servers, err := n.readyAddresses(serverPods, func(p pod) string { return p.Metadata.Name })
	if err != nil {
		return health{}, err
	}
	agents, err := n.readyAddresses(clientPods, func(p pod) string { return p.Spec.NodeName })
	if err != nil {
		return health{}, err
	}
	if len(servers) != 3 || len(agents) == 0 {
		return health{}, fmt.Errorf("the servers are %v and the clients %v", servers, agents)
	}
	maps.Copy(agents, servers)

	leader, err := n.leaderOf(servers)
	if err != nil {
		return health{}, err
	}
	nodeIDs, err := n.memberIDs(leader, agents)
	if err != nil {
		return health{}, err
	}
	return health{leader: leader, nodeIDs: nodeIDs}, n.catalogHolds(agents)
}

// readyAddresses maps the Consul node name of each selected pod to its address.
func (n namespace) readyAddresses(selection string, nodeName func(pod) string) (map[string]string, error) {
	pods, err := n.pods(selection)
	addresses := map[string]string{}
	for _, p := range pods {
		if !slices.ContainsFunc(p.Status.ContainerStatuses, func(c containerStatus) bool { return c.Ready }) {
			return nil, fmt.Errorf("%s is not ready", p.Metadata.Name)
		}
		addresses[nodeName(p)] = p.Status.PodIP
	}
	return addresses, err
}

// leaderOf requires that exactly these servers vote.
func (n namespace) leaderOf(servers map[string]string) (string, error) {
	raft, err := ask[raftConfiguration](n, "consul-server-0", "operator/raft/configuration")
	if err != nil {
		return "", err
	}
	var leader string
	voters := map[string]string{}
	for _, server := range raft.Servers {
		if server.Voter {
			voters[server.Node] = strings.TrimSuffix(server.Address, ":8300")
		}
		if server.Leader {
			leader = server.Node
		}
	}
	if leader == "" || !maps.Equal(voters, servers) {
		return "", fmt.Errorf("raft has %+v, but the pods are %v", raft.Servers, servers)
	}
	return leader, nil
}

// memberIDs requires that exactly these agents are alive.
func (n namespace) memberIDs(leader string, agents map[string]string) (map[string]string, error) {
	members, err := ask[[]member](n, leader, "agent/members")
	if err != nil {
		return nil, err
	}
	alive, nodeIDs := map[string]string{}, map[string]string{}
	for _, m := range members {
		if m.Status == serfAlive {
			alive[m.Name], nodeIDs[m.Name] = m.Addr, m.Tags["id"]
		}
	}
	if !maps.Equal(alive, agents) {
		return nil, fmt.Errorf("the live members are %v, but the pods are %v", alive, agents)
	}
	return nodeIDs, nil
}

// catalogHolds asks through a client, which proves that it reaches the servers.
func (n namespace) catalogHolds(agents map[string]string) error {
	nodes, err := ask[[]catalogNode](n, "daemonset/consul-client", "catalog/nodes")
	if err != nil {
		return err
	}
	registered := map[string]string{}
	for _, node := range nodes {
		registered[node.Node] = node.Address
	}
	if !maps.Equal(registered, agents) {
		return fmt.Errorf("the catalog has %v, but the pods are %v", registered, agents)
	}
	return nil
}
