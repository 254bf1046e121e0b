package samecluster

import (
	"net/netip"
	"strings"
	"testing"
)

// servers reads "a@1 @2 ~b@3": an ID, if known, and the host. A tilde marks a derived ID.
func servers(text string) (list []Server) {
	for word := range strings.FieldsSeq(text) {
		word, derived := strings.CutPrefix(word, "~")
		id, host, _ := strings.Cut(word, "@")
		list = append(list, Server{id, netip.MustParseAddrPort("10.0.0." + host + ":8300"), derived})
	}
	return list
}

func TestCompare(t *testing.T) {
	voter, unread := Side{Raft: servers("a@1 b@2 c@3")}, Side{Raft: servers("@1 @2 @3")}
	led := func(s Side, by int) Side {
		s.Leader = s.Raft[by].Addr
		return s
	}
	for name, c := range map[string]struct {
		ours, theirs Side
		want         Relation
	}{
		"two leaders, whatever they share":    {led(voter, 0), led(voter, 1), Another},
		"one leader":                          {led(voter, 0), led(voter, 0), Ours},
		"we are blank":                        {Side{Blank: true}, led(voter, 0), Ours},
		"they are blank":                      {voter, Side{Blank: true}, Ours},
		"they list our server, moved":         {voter, Side{Known: servers("b@9")}, Ours},
		"a server that our client has known":  {Side{Known: servers("b@2")}, voter, Ours},
		"no server in common":                 {voter, Side{Raft: servers("x@7 @8")}, Another},
		"a stranger at our old address":       {voter, Side{Raft: servers("x@2 y@8")}, Another},
		"somebody unknown at our old address": {voter, Side{Raft: servers("@2 y@8")}, Unknown},
		"their raft is not known":             {voter, Side{Known: servers("x@7")}, Unknown},
		"only clients":                        {voter, Side{}, Unknown},
		"a derived ID elsewhere":              {voter, Side{Raft: servers("~b@8")}, Unknown},
		"a derived ID at its address":         {voter, Side{Known: servers("~b@2")}, Ours},
		"no IDs, and all the addresses":       {unread, voter, Ours},
		"no IDs, and one address":             {unread, Side{Raft: servers("x@1 y@8 z@9")}, Unknown},
	} {
		if got := Compare(c.ours, c.theirs, false); got != c.want {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
		if got := Compare(c.ours, c.theirs, true); got != Refused {
			t.Errorf("%s, and Consul would refuse it: %v", name, got)
		}
	}
}
