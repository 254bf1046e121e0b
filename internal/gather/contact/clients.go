package contact

import (
	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

// Gossip returns a client that speaks as the agent will.
func Gossip(l agent.Local) gossip.Client {
	return gossip.Client{
		Keys:           l.Key.Ring,
		VerifyIncoming: l.Config.EncryptVerifyIncoming.V,
		VerifyOutgoing: l.Config.EncryptVerifyOutgoing.V,
	}
}

// SettledGossip is Gossip once the peers have shown which of several keys they speak with.
func SettledGossip(s agent.Start) gossip.Client {
	client := Gossip(s.Local)
	client.Keys = s.RingInUse()
	return client
}

// OnWAN returns lan as the server speaks in the WAN pool, which has a keyring of its own.
func OnWAN(l agent.Local, lan gossip.Client) gossip.Client {
	wan := lan
	if ring := l.Disk.V.WANKeyring.V; len(ring) > 0 {
		wan.Keys = ring
	}
	wan.Source = "consul-init." + l.Config.Datacenter.V
	return wan
}

// RPC reaches the servers' RPC port as the agent will.
func RPC(l agent.Local) consulapi.RPC {
	rpc := l.Config.RPC()
	// While a cluster turns TLS on, its agents have certificates and still speak plain text.
	// An agent that demands TLS of its callers is past that stage.
	demandsTLS := rpc.HasCA() && rpc.VerifyIncoming.V
	if !l.Config.SpeaksTLS() && !demandsTLS {
		return consulapi.RPC{}
	}
	secure := withFilesOf(consulapi.TLS{}, rpc)
	if rpc.VerifyServerHostname.V {
		secure.ServerName = l.Config.ServerName()
	}
	return consulapi.RPC{TLS: &secure, Mute: !l.MayReadTLSFiles()}
}

// ExposesToken is true if rpc is plain text, where the agent itself may use TLS.
func ExposesToken(l agent.Local, rpc consulapi.RPC) bool {
	mayUseTLS := l.Config.RPC().HasCA() || l.Config.Cloud.V != ""
	return mayUseTLS && rpc.TLS == nil
}

// OwnAPI returns where the agent's own host reaches its HTTP API.
func OwnAPI(l agent.Local) consulapi.Endpoint {
	c := l.Config
	if addr, open := l.Network.Listening("http"); open {
		return consulapi.Endpoint{URL: "http://" + addr.String()}
	}
	if sockets := c.HTTP.Sockets(); len(sockets) > 0 {
		return consulapi.Endpoint{URL: "unix://" + sockets[0]}
	}
	addr, open := l.Network.Listening("https")
	if !open {
		return consulapi.Endpoint{}
	}
	// The files for RPC stand in for those that HTTPS lacks.
	files := withFilesOf(consulapi.TLS{}, c.RPC())
	files = withFilesOf(files, c.API())
	return consulapi.Endpoint{
		URL:          "https://" + addr.String(),
		TLS:          files,
		Unverifiable: c.AutoTLS() && !c.API().HasCertificate(),
	}
}

func withFilesOf(files consulapi.TLS, p agentconfig.Protocol) consulapi.TLS {
	if p.HasCA() {
		files.CAFile = p.CAFile.V
		files.CAPath = p.CAPath.V
	}
	if p.HasCertificate() {
		files.CertFile = p.CertFile.V
		files.KeyFile = p.KeyFile.V
	}
	return files
}
