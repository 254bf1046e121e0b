package bootstrap

import (
	"strings"
	"testing"
	"time"
)

func TestPolicy(t *testing.T) {
	const s, server = time.Second, "-server -bootstrap-expect=3"
	for _, c := range []struct {
		args      string
		opts      Options
		raftState bool
		want      policy
		waits     bool
	}{
		{args: server, want: policy{newServer, 2, false, 300 * s, 20 * s, OnTimeoutFail}, waits: true},
		{args: "-server", want: policy{newServer, 1, false, 300 * s, 20 * s, OnTimeoutFail}, waits: true},
		{args: "-server -bootstrap", want: policy{newServer, 0, false, 300 * s, 20 * s, OnTimeoutFail}},
		{args: server + " -retry-join=10.0.0.2 -retry-join=10.0.0.3", want: policy{newServer, 2, false, 300 * s, 20 * s, OnTimeoutFail}},
		{args: server + " -retry-join=provider=aws", want: policy{newServer, 2, false, 20 * s, 20 * s, OnTimeoutStart}, waits: true},
		{args: server, opts: Options{Timeout: 5 * s}, want: policy{newServer, 2, false, 5 * s, 5 * s, OnTimeoutFail}, waits: true},
		{args: server, opts: Options{MinPeers: new(4)}, want: policy{newServer, 4, true, 300 * s, 0, OnTimeoutFail}, waits: true},
		{args: server, raftState: true, opts: Options{Timeout: time.Hour}, want: policy{serverWithState, 1, false, 20 * s, 0, OnTimeoutStart}, waits: true},
		{args: server, raftState: true, opts: Options{Timeout: 60 * s, OnTimeout: OnTimeoutFail}, want: policy{serverWithState, 1, false, 60 * s, 0, OnTimeoutFail}, waits: true},
		{want: policy{client, 1, false, 20 * s, 0, OnTimeoutStart}, waits: true},
		{opts: Options{MinPeers: new(0)}, want: policy{client, 0, true, 20 * s, 0, OnTimeoutStart}},
	} {
		c.opts.Command, c.opts.Offline = strings.Fields("-retry-join=consul "+c.args), true
		a, err := load(c.opts, forCheck)
		if err != nil {
			t.Fatal(err)
		}
		a.disk.raftState = c.raftState
		if got := a.policy(); got != c.want || a.mustWait(got) != c.waits {
			t.Errorf("%q with %+v gives %+v, and waits: %v", c.args, c.opts, got, a.mustWait(got))
		}
	}
}
