package gossip

import (
	"context"
	"errors"
	"math"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/consul/msgpack"
	"github.com/consul-init/consul-init/internal/host/hedge"
)

var (
	errSignOfLife = errors.New("the old entry has changed since it was found gone")
	errNotTaken   = errors.New("the members did not take the news, which goes over UDP")
)

// Pool is one of Consul's two kinds of gossip pool.
type Pool int

// Only servers are in the WAN pool.
const (
	LAN Pool = iota
	WAN
)

// Handover marks gone, an entry that Probe has found Absent, as left. That
// frees its name for another address or ID. via is a running member. Each witness,
// such as the leader, must see the entry fail with its role.
//
// Each member gets the news from us directly. Each packet takes it from one
// whole state to another, so a kill at any instant leaves nothing half done.
func (c Client) Handover(
	ctx context.Context, pool Pool, via netip.AddrPort, gone Member, witnesses ...netip.AddrPort,
) error {
	list, err := c.MembersDespiteLoss(ctx, via)
	if err != nil {
		return err
	}
	entry, listed := list.Named(gone.Name)
	switch {
	case !listed || entry.State == Left:
		return nil
	case entry.Addr != gone.Addr || entry.Incarnation != gone.Incarnation:
		return errSignOfLife
	}

	cannotBeTold := func(m Member) bool { return !m.Running() || m.Addr == entry.Addr }
	members := slices.DeleteFunc(slices.Clone(list.Members), cannotBeTold)
	members, lastTold := c.tell(ctx, members, leftMessage(entry))
	if entry.State != Alive {
		// A busy member takes news of life first, so the second message can overtake the first.
		for _, witness := range witnesses {
			if err := c.awaitTaken(ctx, witness, entry); err != nil {
				return err
			}
		}
		members, lastTold = c.tell(ctx, members, revivedAndLeft(entry, pool))
	}
	if len(members) == 0 {
		return errNotTaken
	}
	if pool == WAN {
		// A late echo there costs nothing: no check and no vote depends on that pool.
		return nil
	}

	// The members repeat the news for a while. That echo would mark the successor as left too, until it objects.
	if err := awaitEcho(ctx, lastTold, list); err != nil {
		return err
	}

	list, err = c.MembersDespiteLoss(ctx, via)
	if err != nil {
		return err
	}
	entry, listed = list.Named(gone.Name)
	if listed && entry.Addr == gone.Addr && entry.State != Left {
		return errNotTaken
	}
	return nil
}

// Outbid prepares a Handover for a successor that runs already, and whose own list is ours. News
// goes by name, so members that know the successor would take it for left. Outbid tells only the
// successor, which denies it with a higher incarnation. Those members then ignore the Handover.
func (c Client) Outbid(ctx context.Context, ours List, gone Member) error {
	gone.Incarnation++ // as in revivedAndLeft
	successor := Member{Name: gone.Name, Addr: ours.From}
	told, at := c.tell(ctx, []Member{successor}, leftMessage(gone))
	if len(told) == 0 {
		return errNotTaken
	}
	return awaitEcho(ctx, at, ours)
}

// FailOnce makes witness see a running member fail. The member then denies that, and is alive again.
// It changes nothing if the member's incarnation has moved on.
func (c Client) FailOnce(ctx context.Context, witness, running Member) error {
	told, _ := c.tell(ctx, []Member{witness}, leftMessage(running))
	if len(told) == 0 {
		return errNotTaken
	}
	// Gossip would bring the member the news too, only later. It must not deny it before the witness has it.
	err := c.awaitTaken(ctx, witness.Addr, running)
	if err != nil && !errors.Is(err, errSignOfLife) {
		return err
	}
	c.tell(ctx, []Member{running}, leftMessage(running))
	return nil
}

// MembersDespiteLoss is Members, asked again on a new connection while no reply comes.
func (c Client) MembersDespiteLoss(ctx context.Context, peer netip.AddrPort) (List, error) {
	return hedge.Ask(ctx, func(ctx context.Context) (List, error) { return c.Members(ctx, peer) })
}

// awaitEcho returns once a pool has stopped repeating the news that it was told at a time.
func awaitEcho(ctx context.Context, told time.Time, pool List) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(time.Until(told.Add(echoTime(len(pool.Members))))):
		return nil
	}
}

// awaitTaken returns once witness no longer lists an entry as it was while it ran.
// Its error is errSignOfLife if the member itself has denied the news.
func (c Client) awaitTaken(ctx context.Context, witness netip.AddrPort, gone Member) error {
	for {
		list, err := c.MembersDespiteLoss(ctx, witness)
		if err != nil {
			return err
		}
		entry, listed := list.Named(gone.Name)
		switch {
		case !listed || !entry.Running() || entry.Addr != gone.Addr:
			return nil
		case entry.Incarnation > gone.Incarnation && entry.HasRole():
			return errSignOfLife
		case entry.Incarnation > gone.Incarnation:
			return nil // an earlier Handover has revived it
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// leftMessage is what a member says of itself when it leaves. Serf takes it for
// a failure, since no intent to leave came first, so nothing is deregistered.
func leftMessage(m Member) message {
	return newMessage(typeDead, 3).
		number("Incarnation", m.Incarnation).
		raw("Node", []byte(m.Name)).
		raw("From", []byte(m.Name))
}

// revivedAndLeft is for members that hold the entry as dead, and so ignore
// leftMessage. Without its role the leader does not take the revived entry for a
// healthy node. The other tags say when to reap it. The WAN pool wants them all.
func revivedAndLeft(m Member, pool Pool) message {
	m.Incarnation++
	if pool == LAN {
		m = m.withoutTag("role")
	}
	alive := newMessage(typeAlive, 6).
		raw("Node", []byte(m.Name)).
		memberFields(m)
	return compound(alive, leftMessage(m))
}

func (m Member) withoutTag(name string) Member {
	if len(m.meta) == 0 {
		return m
	}
	var kept []string
	tags := msgpack.FromBytes(m.meta[1:])
	for key := range tags.Map() {
		value := tags.Bytes()
		if tags.Err() == nil && string(key) != name {
			kept = append(kept, string(key), string(value))
		}
	}
	return m.WithTags(kept...)
}

// echoTime is how long a pool with Consul's defaults repeats a piece of news.
func echoTime(members int) time.Duration {
	const (
		repeatsPerDigit = 4                      // retransmit_mult
		repeatsPerRound = 3                      // gossip_nodes
		round           = 200 * time.Millisecond // gossip_interval
	)
	repeats := repeatsPerDigit * math.Ceil(math.Log10(float64(members+1)))
	return time.Duration(math.Ceil(repeats/repeatsPerRound)) * round
}

// tell sends news to each member that first answers a ping to its name. A
// listed address may by now belong to another cluster, with a namesake of its own.
func (c Client) tell(ctx context.Context, members []Member, news message) (told []Member, last time.Time) {
	const (
		baseTimeout       = 400 * time.Millisecond
		perHundredMembers = 10 * time.Millisecond
	)
	ctx, cancel := context.WithTimeout(ctx, baseTimeout+time.Duration(len(members)/100)*perHundredMembers)
	defer cancel()
	socket, err := c.openSocket(ctx)
	if err != nil {
		return nil, last
	}

	done := make([]bool, len(members))
	hear := func(reply packetReply) {
		i := reply.index
		if !reply.ack || i >= uint32(len(members)) || done[i] {
			return
		}
		// Twice, in case one is lost.
		socket.send(members[i].Addr, news)
		socket.send(members[i].Addr, news)
		done[i] = true
		told = append(told, members[i])
		last = time.Now()
	}

	again := newPacer()
	for len(told) < len(members) && ctx.Err() == nil {
		select {
		case <-again.next:
			for i, m := range members {
				if !done[i] {
					socket.send(m.Addr, c.pingMessage(socket.base+uint32(i), m.Name))
				}
				for len(socket.replies) > 0 {
					hear(<-socket.replies)
				}
			}
			again.widen()
		case reply := <-socket.replies:
			hear(reply)
		case <-ctx.Done():
		}
	}
	return told, last
}
