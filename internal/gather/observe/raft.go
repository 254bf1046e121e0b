package observe

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/consulcli"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/host/neterr"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

// status is what a server said beyond its member list.
type status struct {
	raft, earlier      *consulapi.ServerStatus
	err, noRead        error
	tls                consulapi.Handshake
	needsTLS, hasNoTLS bool
	deafToUDP          bool
}

func (o *observer) askRaft(server diagnosis.Member) {
	once(o, o.statuses, server.RaftAddr, func(s *status) {
		if o.rpc.TLS != nil && o.Config.Cloud.V == "" {
			o.work.Go(func() { o.shakeHands(s, server) })
		}
		if server.Alive && !o.Network.IsSelf(server.Addr) && (o.own.IsValid() || !o.Skips(agent.CheckCluster)) {
			o.work.Go(func() { s.deafToUDP = o.isDeaf(server) })
		}
		ctx, cancel := o.question()
		defer cancel()
		raft, err := o.rpc.Status(ctx, server.RaftAddr)
		s.err, s.needsTLS = err, o.refusesPlainText(ctx, server, err)
		if err != nil {
			return
		}
		if s.raft = &raft; o.stage != diagnosis.Running {
			return
		}
		// Gossip forgets a dead server after half a minute, and raft does not.
		for _, peer := range raft.Peers {
			o.askGossip(o.gossipAddr(peer))
			o.work.Go(func() { o.askRaftLater(diagnosis.Member{RaftAddr: peer, Datacenter: server.Datacenter}) })
		}
		o.lookAgain(s, server)
	})
}

// lookAgain shows whether the leader stays, and whether the log moves. The read and the second look do not wait for each other.
func (o *observer) lookAgain(s *status, server diagnosis.Member) {
	const apart = 400 * time.Millisecond
	if s.raft.Leader.IsValid() {
		o.work.Go(func() {
			s.noRead = o.read(func() error { return o.rpc.ReadConsistently(o.ctx, server.RaftAddr, server.Datacenter) })
		})
	}
	time.Sleep(apart)
	if later, err := o.rpc.Status(o.ctx, server.RaftAddr); err == nil {
		s.earlier, s.raft = s.raft, &later
	}
}

// read blames nobody for a silence that was short because the question came late.
func (o *observer) read(ask func() error) error {
	asked := time.Now()
	if err := ask(); !errors.Is(err, consulapi.ErrNoAnswer) || time.Since(asked) > time.Second {
		return err
	}
	return nil
}

// askRaftLater gives the member lists, which say more of a server, a head start.
func (o *observer) askRaftLater(server diagnosis.Member) {
	time.Sleep(50 * time.Millisecond)
	o.askRaft(server)
}

// gossipAddr guesses that a server has the local agent's serf port.
func (o *observer) gossipAddr(raftAddr netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(raftAddr.Addr(), o.Network.Serf.Port())
}

func (o *observer) shakeHands(s *status, server diagnosis.Member) {
	ctx, cancel := o.question()
	defer cancel()
	rpc := o.rpc
	if rpc.TLS.ServerName != "" {
		rpc.TLS = new(*rpc.TLS)
		rpc.TLS.ServerName = "server." + server.Datacenter + "." + strings.TrimSuffix(o.Config.Domain.V, ".")
	}
	var err error
	if s.tls, err = rpc.ShakeHands(ctx, server.RaftAddr); !o.Config.RPC().VerifyOutgoing.V {
		s.tls.Untrusted = nil
	}
	s.hasNoTLS = o.Config.SpeaksTLS() && server.Alive && !server.OffersTLS && neterr.Dropped(err)
}

// refusesPlainText takes the error of the status calls, which use TLS wherever they can.
func (o *observer) refusesPlainText(ctx context.Context, server diagnosis.Member, err error) bool {
	c := o.Config
	// Older versions speak TLS as soon as they have a CA.
	if c.SpeaksTLS() || c.Incomplete() || c.Cloud.V != "" || !server.OffersTLS || c.RPC().HasCA() && consulcli.ParseVersion(server.Version).Before(1, 14) {
		return false
	}
	if o.rpc.TLS != nil {
		_, err = consulapi.RPC{ConnectTime: o.connect}.Status(ctx, server.RaftAddr)
	}
	return neterr.Dropped(err)
}

// isDeaf takes any reply from the RPC port for a sign of life, which spares the serf port a crowd's questions.
func (o *observer) isDeaf(server diagnosis.Member) bool {
	return gossip.Absent == o.gossip.TryUDP(o.ctx, server.Addr, o.silence, func() bool {
		ctx, cancel := o.question()
		defer cancel()
		_, err := o.rpc.Status(ctx, server.RaftAddr)
		return !o.rpc.Mute && !errors.Is(err, consulapi.ErrNoAnswer) && !errors.Is(err, consulapi.ErrClosed)
	})
}

// exposesToken is true if rpc is plain text, where the agent itself may use TLS.
func exposesToken(l agent.Local, rpc consulapi.RPC) bool {
	return rpc.TLS == nil && (l.Config.RPC().HasCA() || l.Config.Cloud.V != "")
}

// askAboutToken sends it only as the agent itself would: to the RPC port that a server of its own pool advertises.
func (o *observer) askAboutToken(servers []diagnosis.Member) (answer agent.Fact[consulapi.Admission]) {
	c := o.Config
	switch {
	// Consul would hold the request for seconds.
	case len(servers) == 0 || o.stage == diagnosis.QuickLook && len(servers) < servers[0].Expect:
		answer.Err = errors.New("the cluster lacks servers, and may have no leader to ask")
	case exposesToken(o.Local, o.rpc):
		answer.Err = errors.New("the agent may use TLS, so it is not sent in plain text")
	case c.AutoEncrypt.V && !c.RPC().HasCertificate():
		ctx, cancel := o.question()
		defer cancel()
		answer.V, answer.Err = o.rpc.TryAutoEncrypt(ctx, servers[0].RaftAddr, c.Datacenter.V, o.Token().V)
	default:
		ctx, cancel := o.question()
		defer cancel()
		var known bool
		known, answer.Err = o.rpc.KnowsToken(ctx, servers[0].RaftAddr, c.Datacenter.V, o.Token().V)
		answer.V = map[bool]consulapi.Admission{true: consulapi.Admitted, false: consulapi.TokenUnknown}[known]
	}
	return answer
}
