package gate

import (
	"context"
	"net/http/httptrace"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

// effort bounds the questions that follow the survey. They only ever lead to a
// warning, so they must not hold up an agent that is about to start.
type effort struct {
	// limit is for an answer, and connect for a port that a firewall keeps silent.
	limit, connect time.Duration
	// silence is how long UDP gets before a ping over TCP, and again after it.
	silence time.Duration
	servers int
	// exhaustive also puts the costly questions, and those that nothing has given cause for.
	exhaustive bool
}

var (
	brief    = effort{limit: 300 * time.Millisecond, connect: 50 * time.Millisecond, silence: 120 * time.Millisecond, servers: 1}
	thorough = effort{limit: 2 * time.Second, connect: time.Second, silence: 500 * time.Millisecond, servers: agent.MostAsked, exhaustive: true}
)

type inquiry struct {
	agent.Local
	effort
	client gossip.Client
	list   gossip.List
	// listed are the peers of the join entries.
	listed []netip.AddrPort
}

// inquire puts the questions of the tls, acl and cluster checks, all at once, to
// the pool that the survey found.
func inquire(ctx context.Context, l agent.Local, peers agent.Peers, e effort) (answers agent.Answers) {
	survey := peers.Survey
	if survey == nil || !survey.List.Known() {
		return answers
	}
	q := inquiry{Local: l, effort: e, client: l.Gossip(), list: survey.List.V, listed: peers.Round.Others}
	q.client.Keys = agent.WithPrimary(q.client.Keys, survey.KeyInUse)
	var wg sync.WaitGroup
	if !l.Skips(agent.CheckTLS) {
		wg.Go(func() { answers.Handshakes = q.shakeHands(ctx) })
	}
	if !l.Skips(agent.CheckACL) && l.Token().V.IsSet() && !l.CreatesOwnToken() {
		wg.Go(func() { answers.TokenKnown = new(q.askAboutToken(ctx)) })
	}
	if !l.Skips(agent.CheckCluster) {
		wg.Go(func() { answers.UDP = q.tryUDP(ctx) })
		wg.Go(func() { answers.Pools, answers.Views = q.askWhoIsWithWhom(ctx, survey.Foreign) })
	}
	wg.Wait()
	return answers
}

// bounded is the context for one question over TCP.
func (q inquiry) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, q.limit)
	silent := time.AfterFunc(q.connect, cancel)
	// The trace reaches any net.Dialer, not only that of HTTP.
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{ConnectDone: func(_, _ string, _ error) { silent.Stop() }}), cancel
}

// serversOf returns a few of a pool's other servers, first the one that gave the list.
func (q inquiry) serversOf(list gossip.List, most int) (servers []gossip.Member) {
	for _, server := range list.Servers() {
		_, hasPort := server.Port("port")
		switch {
		case !hasPort || server.State != gossip.Alive || strings.EqualFold(server.Name, q.Config.NodeName.V) || q.Network.IsSelf(server.Addr):
		case server.Addr == list.From:
			servers = slices.Insert(servers, 0, server)
		default:
			servers = append(servers, server)
		}
	}
	return servers[:min(len(servers), most)]
}

// askEach asks all at once, and returns the answers that are of use, in order.
func askEach[P, A any](ctx context.Context, q inquiry, peers []P, ask func(context.Context, P) (A, bool)) (answers []A) {
	all := make([]*A, len(peers))
	var wg sync.WaitGroup
	for i, peer := range peers {
		wg.Go(func() {
			ctx, cancel := q.bounded(ctx)
			defer cancel()
			if answer, ok := ask(ctx, peer); ok {
				all[i] = &answer
			}
		})
	}
	wg.Wait()
	for _, answer := range all {
		if answer != nil {
			answers = append(answers, *answer)
		}
	}
	return answers
}

// tryUDP calls UDP blocked only if the peer answers over TCP in the midst of the
// silence. Otherwise it may just be slow, or have stopped.
func (q inquiry) tryUDP(ctx context.Context) gossip.Answer {
	// So many pings go out after the first silence that packet loss does not pass for a firewall.
	const morePingers = 4
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	acks := make(chan struct{}, 1+morePingers)
	ping := func() {
		if q.client.PingUDP(ctx, q.list.From, "") == gossip.Present {
			acks <- struct{}{}
		}
	}
	heard := func() bool {
		select {
		case <-acks:
			return true
		case <-ctx.Done():
		case <-time.After(q.silence):
		}
		return len(acks) > 0
	}
	answersTCP := func() bool {
		ctx, cancel := q.bounded(ctx)
		defer cancel()
		return q.client.Ping(ctx, q.list.From, "") == gossip.Present
	}
	go ping()
	if heard() {
		return gossip.Present
	}
	for range morePingers {
		go ping()
	}
	switch {
	case !answersTCP():
		return gossip.Unknown
	case heard():
		return gossip.Present
	case !answersTCP() || len(acks) > 0:
		return gossip.Unknown
	}
	return gossip.Absent
}
