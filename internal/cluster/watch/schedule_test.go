package watch

import (
	"testing"
	"time"

	"github.com/consul-init/consul-init/internal/rules/outcome"
)

func TestSchedule(t *testing.T) {
	client := signs{read: outcome.Works, servers: 3}
	leaderless := signs{read: outcome.Fails, servers: 3}
	short := signs{read: outcome.Works, servers: 2, lacksServers: true}
	server := signs{isServer: true, read: outcome.Works, servers: 3}
	lonelier := signs{isServer: true, read: outcome.Works, servers: 2}

	nothing := plan{}
	try := plan{tries: true}
	ask := plan{usesCluster: true, asks: true}
	reuse := plan{usesCluster: true}
	everything := plan{tries: true, usesCluster: true, asks: true}

	type look struct {
		second    int
		signs     signs
		unsettled bool
		want      plan
	}
	for name, looks := range map[string][]look{
		"a healthy client tries every ten minutes": {
			{second: 0, signs: client, want: try},
			{second: 30, signs: client, want: nothing},
			{second: 599, signs: client, want: nothing},
			{second: 600, signs: client, want: try},
		},
		"a client with a fault tries sooner": {
			{second: 0, signs: client, want: try},
			{second: 30, signs: client, unsettled: true, want: nothing},
			{second: 120, signs: client, unsettled: true, want: try},
		},
		"an election draws no questions": {
			{second: 0, signs: client, want: try},
			{second: 30, signs: leaderless, want: nothing},
			{second: 60, signs: client, unsettled: true, want: nothing},
		},
		"an outage draws few": {
			{second: 0, signs: leaderless, want: nothing},
			{second: 30, signs: leaderless, want: ask},
			{second: 60, signs: leaderless, want: reuse},
			{second: 150, signs: leaderless, want: ask},
			{second: 180, signs: client, want: try},
			{second: 210, signs: leaderless, want: nothing},
			{second: 240, signs: leaderless, want: ask},
		},
		"a client that lacks a server asks why": {
			{second: 0, signs: client, want: try},
			{second: 30, signs: short, want: ask},
			{second: 60, signs: client, want: nothing},
		},
		"a server asks at the default interval, on a change, and while something fails": {
			{second: 0, signs: server, want: everything},
			{second: 4, signs: server, want: reuse},
			{second: 27, signs: server, want: ask},
			{second: 120, signs: server, want: everything},
			{second: 124, signs: lonelier, want: everything},
			{second: 128, signs: lonelier, unsettled: true, want: everything},
		},
	} {
		var s schedule
		for _, l := range looks {
			s.unsettled = l.unsettled
			if got := s.next(time.Unix(int64(l.second), 0), l.signs); got != l.want {
				t.Errorf("%s: at %d s got %+v, want %+v", name, l.second, got, l.want)
			}
		}
	}
}
