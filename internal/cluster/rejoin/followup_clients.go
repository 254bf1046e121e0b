package rejoin

import "context"

// introduceClients tells a restarted server of the clients that have stayed up. It returns false while Consul is still starting.
//
// Servers that restart together can meet, and elect a leader, before any of them has rejoined a client.
// That leader takes each client that it does not know out of the catalog, with its services and its locks.
func (l *Loop) introduceClients(ctx context.Context) (done bool) {
	if len(l.LastRun.KnownTo) == 0 {
		return true
	}
	ours, err := l.readList(ctx, l.Self.LocalAddr())
	if err != nil {
		return false
	}

	ctx, cancel := context.WithTimeout(ctx, callTime/2)
	defer cancel()
	for theirs := range l.client.MembersOfEach(ctx, l.LastRun.KnownTo) {
		// A remembered peer may by now be of another cluster. Ours has the server's last address with its ID.
		entry, listed := theirs.Named(l.Name)
		if !listed || entry.Addr != l.LastRun.Addr || entry.ID() != l.LastRun.ID {
			continue
		}
		count, err := l.client.IntroduceClients(ctx, ours, theirs)
		if err == nil && count > 0 {
			l.log.Info("told the server of the clients that stayed up", "clients", count, "peer", theirs.From)
			break
		}
	}
	return true
}
