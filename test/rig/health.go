package rig

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"

	"github.com/hashicorp/consul/api"
)

// Cluster is what the agents of one cluster agree on.
type Cluster struct {
	// Leader is a node name.
	Leader string
	// Members are those that are alive, by node name.
	Members map[string]Member
	// NonVoters names the live servers that raft lists without a vote.
	NonVoters []string
	// Leftovers has the addresses in raft that belong to no live server.
	Leftovers []string
}

// Member is one live agent.
type Member struct {
	ID, Addr string
	// RaftAddr is empty for a client.
	RaftAddr string
}

// Healthy returns nil if agents are one cluster, as Survey has it, and every
// server votes.
func Healthy(agents ...API) error {
	cluster, err := Survey(agents...)
	if err != nil {
		return err
	}
	return cluster.AllVote()
}

// Joined is Healthy without the votes. Autopilot withholds one for 10 to 20 s
// from a server that joins a running cluster.
func Joined(agents ...API) error {
	_, err := Survey(agents...)
	return err
}

// AllVote returns nil if every live server votes.
func (c Cluster) AllVote() error {
	if len(c.NonVoters) > 0 {
		return fmt.Errorf("%v do not vote", c.NonVoters)
	}
	return nil
}

// Survey fails unless agents are one cluster: each sees the same leader, and
// exactly these agents alive; and gossip, raft and the catalog all have each of
// them under its present ID and address, with a passing serf check.
func Survey(agents ...API) (Cluster, error) {
	var cluster Cluster
	var leaderAddr string
	for i, agent := range agents {
		leader, err := agent.Status().Leader()
		if err != nil {
			return Cluster{}, err
		}
		differs := i > 0 && leader != leaderAddr
		if leader == "" || differs {
			return Cluster{}, fmt.Errorf("no common leader: %q and %q", leaderAddr, leader)
		}
		members, err := agent.liveMembers()
		if err != nil {
			return Cluster{}, err
		}
		if len(members) != len(agents) {
			return Cluster{}, fmt.Errorf("%d of %d members are alive", len(members), len(agents))
		}
		// An agent knows its own address, so lists that agree hold the present ones.
		if i > 0 && !maps.Equal(members, cluster.Members) {
			return Cluster{}, fmt.Errorf("the member lists differ: %v and %v", cluster.Members, members)
		}
		leaderAddr = leader
		cluster.Members = members
	}
	for name, member := range cluster.Members {
		if member.RaftAddr == leaderAddr {
			cluster.Leader = name
		}
	}
	if cluster.Leader == "" {
		return Cluster{}, fmt.Errorf("the leader %s is no live member", leaderAddr)
	}
	// The last is often a client, whose answer proves that it reaches the servers.
	asked := agents[len(agents)-1]
	if err := cluster.readRaft(asked); err != nil {
		return Cluster{}, err
	}
	return cluster, cluster.matchesCatalog(asked)
}

func (a API) liveMembers() (map[string]Member, error) {
	const alive = 1
	listed, err := a.Agent().Members(false)
	members := map[string]Member{}
	for _, entry := range listed {
		if entry.Status != alive {
			continue
		}
		member := Member{ID: entry.Tags["id"], Addr: entry.Addr}
		if entry.Tags["role"] == "consul" {
			member.RaftAddr = net.JoinHostPort(entry.Addr, entry.Tags["port"])
		}
		members[entry.Name] = member
	}
	return members, err
}

// readRaft asks the operator endpoint, because /v1/status/peers lists non-voters too.
func (c *Cluster) readRaft(agent API) error {
	raft, err := agent.Operator().RaftGetConfiguration(nil)
	if err != nil {
		return err
	}
	for name, member := range c.Members {
		if member.RaftAddr == "" {
			continue
		}
		i := slices.IndexFunc(raft.Servers, func(s *api.RaftServer) bool {
			return s.ID == member.ID && s.Address == member.RaftAddr
		})
		if i < 0 {
			return fmt.Errorf("raft lacks %s as %s at %s", name, member.ID, member.RaftAddr)
		}
		if !raft.Servers[i].Voter {
			c.NonVoters = append(c.NonVoters, name)
		}
		raft.Servers = slices.Delete(raft.Servers, i, i+1)
	}
	for _, server := range raft.Servers {
		c.Leftovers = append(c.Leftovers, server.Address)
	}
	return nil
}

func (c Cluster) matchesCatalog(agent API) error {
	consistent := &api.QueryOptions{RequireConsistent: true}
	nodes, _, nodesErr := agent.Catalog().Nodes(consistent)
	checks, _, checksErr := agent.Health().State(api.HealthPassing, consistent)
	if err := errors.Join(nodesErr, checksErr); err != nil {
		return err
	}
	for name, member := range c.Members {
		listed := slices.ContainsFunc(nodes, func(n *api.Node) bool {
			return n.Node == name && n.ID == member.ID && n.Address == member.Addr
		})
		if !listed {
			return fmt.Errorf("the catalog lacks %s as %s at %s", name, member.ID, member.Addr)
		}
		passes := slices.ContainsFunc(checks, func(check *api.HealthCheck) bool {
			return check.Node == name && check.CheckID == "serfHealth"
		})
		if !passes {
			return fmt.Errorf("the serf check of %s does not pass", name)
		}
	}
	return nil
}
