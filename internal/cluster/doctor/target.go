package doctor

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/cluster/running"
	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/checks"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// Target is the local agent, and how it speaks to its peers.
type Target struct {
	Name   string
	Server bool
	// Member is its entry, as its settings have it.
	Member Member
	// Addr is where its gossip port can be reached from this host.
	Addr   netip.AddrPort
	IsSelf func(netip.AddrPort) bool
	Gossip gossip.Client
	// RPC is nil for plain text. VerifiesNames is verify_server_hostname.
	RPC           *consulapi.TLS
	VerifiesNames bool
	Joins         []dnswait.Peer
	Lookup        dnswait.LookupFunc
	// API is nil if the agent's HTTP API cannot be used.
	API *consulapi.Client
	// Disk is the data directory as this process reaches it.
	Disk  string
	Local Local
}

// Find returns the agent that has the given command line, or with none the one
// that runs here.
func Find(command []string) (Target, error) {
	a, err := running.Find(command)
	if err != nil {
		return Target{}, err
	}
	c := a.Config
	// A guess at settings that cannot be read would blame the cluster for it.
	const asItsUser = "Run doctor as the agent's user. If the file has changed since the agent started, mend it before the next start."
	switch problems := slices.Concat(c.ArgumentProblems, c.FileProblems, a.Network.Problems); {
	case !a.Network.Serf.IsValid() && len(problems) > 0 || len(c.FileProblems) > 0:
		return Target{}, exit.Errorf(exit.Unavailable, asItsUser, "the agent's settings cannot be read: %s (from %s)", problems[0].Cause, problems[0].Source)
	case !a.Disk.V.Keyring.Known():
		return Target{}, exit.Errorf(exit.Unavailable, asItsUser, "the agent's gossip keys cannot be read: %v", a.Disk.V.Keyring.Err)
	}
	t := Target{
		Name: c.NodeName.V, Server: c.Server.V, Addr: a.Network.Reach(), IsSelf: a.Network.IsSelf, Gossip: a.Gossip(),
		Member: Member{Name: c.NodeName.V, ID: a.ID(), Datacenter: c.Datacenter.V, Addr: a.Network.Member()},
		RPC:    a.RPC(), VerifiesNames: c.RPC().VerifyServerHostname.V,
		Joins: a.Joins.Gating(), Lookup: dnswait.NewResolver(dnswait.SystemConfig()).Lookup, Disk: a.Path(c.DataDir.V),
		Local: Local{
			DataDir: a.Absolute(c.DataDir.V), CertFile: a.Absolute(c.RPC().CertFile.V),
			Domain: strings.TrimSuffix(c.Domain.V, "."), ACLs: c.ACLsEnabled(), Program: program(), Exposure: checks.KeyServed(a.Local),
		},
	}
	if t.API, t.Local.ClientEnv = localAPI(a); os.Getenv("CONSUL_HTTP_ADDR") != "" {
		t.API, _ = consulapi.Local()
	}
	return t, nil
}

// program gives a path unless the PATH has consul-init. In a pod it seldom does.
func program() string {
	const name = "consul-init"
	path, err := os.Executable()
	if _, missing := exec.LookPath(name); missing == nil || err != nil {
		return name
	}
	return path
}

// localAPI also returns the variables with which a command reaches the agent.
func localAPI(a running.Agent) (client *consulapi.Client, env []string) {
	for _, name := range []string{"http", "https"} {
		i := slices.IndexFunc(a.Network.Listeners, func(l agentconfig.Listener) bool { return l.Name == name })
		if i < 0 {
			continue
		}
		addr := a.Network.Listeners[i].Addr
		if addr.Addr().IsUnspecified() {
			addr = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), addr.Port())
		}
		env = []string{fmt.Sprintf("CONSUL_HTTP_ADDR=%s://%v", name, addr)}
		if name == "http" && addr.String() == "127.0.0.1:8500" {
			client, _ = consulapi.Local()
			return client, env
		}
		s := consulapi.Settings{HTTPPort: int(addr.Port())}
		if name == "https" {
			s.HTTPSPort, s.TLS, env = s.HTTPPort, a.Files(a.Config.API()), append(env, tlsEnv(a)...)
		}
		// Never the agent's own token: the agent does not send that to this port.
		client, _ = consulapi.At(addr.Addr(), s, secret.New(os.Getenv("CONSUL_HTTP_TOKEN")))
		return client, env
	}
	return nil, nil
}

func tlsEnv(a running.Agent) (env []string) {
	add := func(variable string, path agentconfig.Value[string]) {
		if path.V != "" {
			env = append(env, variable+a.Absolute(path.V))
		}
	}
	https := a.Config.API()
	add("CONSUL_CACERT=", https.CAFile)
	add("CONSUL_CAPATH=", https.CAPath)
	add("CONSUL_CLIENT_CERT=", https.CertFile)
	add("CONSUL_CLIENT_KEY=", https.KeyFile)
	return env
}

// Cause returns the root cause for the agent that runs here, or "" if there is
// no such agent or no cause is known.
func Cause(ctx context.Context) string {
	target, err := Find(nil)
	if err != nil {
		return ""
	}
	cluster, err := Observe(ctx, target)
	if err != nil {
		return ""
	}
	for _, f := range Diagnose(cluster, false).Findings {
		if f.Status == finding.StatusFail && f.Code != finding.NoLeader && f.Code != finding.NoFaultTolerance {
			return f.Message
		}
	}
	return ""
}
