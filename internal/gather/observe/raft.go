package observe

import (
	"errors"
	"net/netip"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

const (
	// statusGap is the time between the two readings of a server's status.
	statusGap = 400 * time.Millisecond
	// gossipHeadStart lets the member lists name a server before raft does, since they say more of it.
	gossipHeadStart = 50 * time.Millisecond
)

// raftAnswer is what a server said beyond its member list.
type raftAnswer struct {
	// status is nil if the status calls failed, and statusErr then says why.
	status    *consulapi.ServerStatus
	statusErr error
	// earlierStatus is the first of two readings.
	earlierStatus *consulapi.ServerStatus
	// readErr says why a consistent read through the server failed.
	readErr error

	handshake          consulapi.Handshake
	needsTLS, hasNoTLS bool
	udpBlocked         bool
}

// askRaft puts all the questions for a server's RPC port, in the background.
func (o *observer) askRaft(server diagnosis.Member) {
	askOnce(o, o.raftAnswers, server.RaftAddr, func(answer *raftAnswer) {
		if o.rpc.TLS != nil && o.Config.Cloud.V == "" {
			o.work.Go(func() { o.shakeHands(server, answer) })
		}
		if o.shouldTryUDP(server) {
			o.work.Go(func() { answer.udpBlocked = o.isUDPBlocked(server) })
		}

		ctx, cancel := o.oneQuestion()
		defer cancel()
		status, err := o.rpc.Status(ctx, server.RaftAddr)
		answer.statusErr = err
		answer.needsTLS = o.refusesPlainText(ctx, server, err)
		if err != nil {
			return
		}
		answer.status = &status

		if o.stage == diagnosis.Running {
			o.askRaftPeers(status.Peers, server.Datacenter)
			o.checkProgress(server, answer)
		}
	})
}

// askRaftPeers finds the dead servers that gossip has forgotten after half a minute, and raft has not.
func (o *observer) askRaftPeers(peers []netip.AddrPort, datacenter string) {
	for _, peer := range peers {
		o.askGossip(o.guessGossipAddr(peer.Addr()))
		o.work.Go(func() {
			time.Sleep(gossipHeadStart)
			o.askRaft(diagnosis.Member{RaftAddr: peer, Datacenter: datacenter})
		})
	}
}

// checkProgress makes a consistent read. Meanwhile it reads the status again, which
// shows whether the leader stays and whether the log moves.
func (o *observer) checkProgress(server diagnosis.Member, answer *raftAnswer) {
	if answer.status.Leader.IsValid() {
		o.work.Go(func() {
			answer.readErr = ignoreShortSilence(func() error {
				return o.rpc.ReadConsistently(o.ctx, server.RaftAddr, server.Datacenter)
			})
		})
	}

	time.Sleep(statusGap)
	if later, err := o.rpc.Status(o.ctx, server.RaftAddr); err == nil {
		answer.earlierStatus = answer.status
		answer.status = &later
	}
}

// ignoreShortSilence returns the error of ask, unless that only ran out of time because it began late in the look.
func ignoreShortSilence(ask func() error) error {
	asked := time.Now()
	err := ask()
	if consulapi.AskedTooLate(asked, err) {
		return nil
	}
	return err
}

func (v viewpoint) shouldTryUDP(server diagnosis.Member) bool {
	if !server.Alive || v.Network.IsSelf(server.Addr) {
		return false
	}
	return v.agentRuns() || !v.Skips(agent.CheckCluster)
}

// isUDPBlocked reports whether the server answers over TCP, and to no UDP ping.
func (o *observer) isUDPBlocked(server diagnosis.Member) bool {
	// Any reply from the RPC port shows that it runs. That spares its serf port when many agents start at once.
	answersTCP := func() bool {
		ctx, cancel := o.oneQuestion()
		defer cancel()
		_, err := o.rpc.Status(ctx, server.RaftAddr)
		return !o.rpc.Mute && !errors.Is(err, consulapi.ErrNoAnswer) && !errors.Is(err, consulapi.ErrClosed)
	}
	return o.gossip.TryUDP(o.ctx, server.Addr, o.limits.udpSilence, answersTCP) == gossip.Absent
}
