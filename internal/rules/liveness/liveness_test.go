package liveness

import (
	"testing"
	"time"

	"github.com/consul-init/consul-init/internal/consul/gossip"
)

func TestJudge(t *testing.T) {
	const ms = time.Millisecond
	type evidence = gossip.Evidence
	listed := Known{}
	givenUp := Known{GivenUp: true}
	vacant := Known{Vacant: true}
	urgent := Known{Urgent: true}
	for name, c := range map[string]struct {
		known    Known
		evidence evidence
		want     gossip.Presence
	}{
		"it answers":                       {listed, evidence{Answered: true}, gossip.Present},
		"it answers, though listed dead":   {givenUp, evidence{Answered: true, Refused: true}, gossip.Present},
		"it refuses, and no relay reports": {listed, evidence{Refused: true, SentAll: true, Waited: 2000 * ms}, gossip.Unknown},
		"it refuses, and a relay fails": {
			listed,
			evidence{Refused: true, RelayFailed: true, SentAll: true, Waited: 800 * ms},
			gossip.Absent,
		},
		"the same, but too soon": {
			listed,
			evidence{Refused: true, RelayFailed: true, SentAll: true, Waited: 700 * ms},
			gossip.Unknown,
		},
		"silence may be slowness":        {listed, evidence{RelayFailed: true, SentAll: true, Waited: 700 * ms}, gossip.Unknown},
		"long silence":                   {listed, evidence{RelayFailed: true, SentAll: true, Waited: 800 * ms}, gossip.Silent},
		"silence, and no relay reports":  {listed, evidence{SentAll: true, Waited: 2000 * ms}, gossip.Unknown},
		"an election waits":              {urgent, evidence{SentAll: true, Waited: 300 * ms}, gossip.Silent},
		"but not where it refuses":       {urgent, evidence{Refused: true, SentAll: true, Waited: 300 * ms}, gossip.Unknown},
		"dead, and it refuses":           {givenUp, evidence{Refused: true}, gossip.Absent},
		"dead, and silent":               {givenUp, evidence{SentAll: true, Waited: 300 * ms}, gossip.Absent},
		"dead, with pings yet to send":   {givenUp, evidence{Waited: 300 * ms}, gossip.Unknown},
		"dead, but frozen":               {givenUp, evidence{HoldsConnection: true, SentAll: true, Waited: 2000 * ms}, gossip.Unknown},
		"our own gate holds the address": {vacant, evidence{HoldsConnection: true, SentAll: true, Waited: 300 * ms}, gossip.Absent},
	} {
		if got := Judge(c.known, c.evidence); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
