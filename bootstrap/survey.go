package bootstrap

import (
	"context"
	"net/netip"
	"strings"
	"time"

	"github.com/consul-init/consul-init/internal/cluster"
	"github.com/consul-init/consul-init/internal/neterr"
)

// surveyor asks the live peers while the streak builds, so that peers which do
// not answer add nothing to the wait.
type surveyor struct {
	asker    cluster.Asker
	name, id string
	isServer bool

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
	return &surveyor{
		asker: cluster.Asker{Gossip: gossip, API: api},
		name:  c.NodeName.V, id: a.chooseID(a.disk.id).ID, isServer: c.Server.V,
	}
}

// startEarly starts one survey, however often it is called.
func (s *surveyor) startEarly(ctx context.Context, peers []netip.AddrPort) {
	if s.early == nil {
		s.early, s.startedAt = make(chan cluster.Survey, 1), time.Now()
		go func() { s.early <- s.asker.Survey(ctx, peers, s.name, s.id) }()
	}
}

// result may ask again, if the gate stayed shut for long after the early survey.
func (s *surveyor) result(ctx context.Context, peers []netip.AddrPort) *cluster.Survey {
	const fresh = 2 * cluster.Deadline
	s.startEarly(ctx, peers)
	survey := <-s.early
	if time.Since(s.startedAt) > fresh && s.worthRepeating(survey) {
		survey = s.asker.Survey(ctx, peers, s.name, s.id)
	}
	return &survey
}

// worthRepeating spares the servers: gates are slow just when many clients start
// at once. So a client asks again only if no peer was up, or before it would
// stop or give up its ID over an old answer.
func (s *surveyor) worthRepeating(old cluster.Survey) bool {
	disagrees := len(old.Proofs) > 0 && !old.Proofs[len(old.Proofs)-1].CanTalk
	return s.isServer || neterr.Refused(old.KeyErr) || disagrees || old.Holder != nil
}
