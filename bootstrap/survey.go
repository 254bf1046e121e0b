package bootstrap

import (
	"context"
	"net/netip"
	"strings"
	"time"

	"github.com/consul-init/consul-init/internal/cluster"
)

// surveyor asks the live peers while the streak builds, so that peers which do
// not answer add nothing to the wait.
type surveyor struct {
	asker    cluster.Asker
	name, id string

	early     chan cluster.Survey
	startedAt time.Time
}

func (a *agent) newSurveyor() *surveyor {
	c, tls := a.config, a.config.TLS()
	api := cluster.API{
		HTTPPort: c.HTTP.Port.V, HTTPSPort: c.HTTPS.Port.V, Token: c.AgentToken(),
		UsesTLS: tls.InUse, CAFile: tls.CAFile, CAPath: tls.CAPath, CertFile: tls.CertFile, KeyFile: tls.KeyFile,
	}
	if tls.VerifyServerHostname {
		api.ServerName = "server." + c.Datacenter.V + "." + strings.TrimSuffix(c.Domain.V, ".")
	}
	keys, _ := a.gossipKeys()
	gossip := cluster.Gossip{Keys: keys, VerifyIncoming: c.EncryptVerifyIncoming.V, VerifyOutgoing: c.EncryptVerifyOutgoing.V}
	return &surveyor{asker: cluster.Asker{Gossip: gossip, API: api}, name: c.NodeName.V, id: a.chooseID(a.disk.id).ID}
}

// startEarly starts one survey, however often it is called.
func (s *surveyor) startEarly(ctx context.Context, peers []netip.AddrPort) {
	if s.early == nil {
		s.early, s.startedAt = make(chan cluster.Survey, 1), time.Now()
		go func() { s.early <- s.asker.Survey(ctx, peers, s.name, s.id) }()
	}
}

// result asks again if the gate stayed shut for long after the early survey.
func (s *surveyor) result(ctx context.Context, peers []netip.AddrPort) *cluster.Survey {
	const fresh = 2 * cluster.Deadline
	if time.Since(s.startedAt) > fresh {
		s.early = nil
	}
	s.startEarly(ctx, peers)
	survey := <-s.early
	return &survey
}
