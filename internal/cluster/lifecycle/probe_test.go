package lifecycle

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/gather/running"
	"github.com/consul-init/consul-init/internal/host/exit"
)

// connectTo plays a client on another host, which gives the reply that leader holds.
func connectTo(t *testing.T, leader *atomic.Pointer[string]) *Connection {
	t.Helper()
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/status/leader" {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintf(w, "%q", *leader.Load())
	}))
	t.Cleanup(api.Close)
	t.Setenv("CONSUL_HTTP_ADDR", api.URL)

	c, err := connect(func() (running.Instance, error) { return running.Instance{}, errors.New("none runs here") })
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestGraceCoversALostLeaderForItsTime(t *testing.T) {
	var leader atomic.Pointer[string]
	c := connectTo(t, &leader)
	p := Probe{Timeout: time.Minute, Grace: time.Hour, StateFile: filepath.Join(t.TempDir(), "state")}

	for _, step := range []struct {
		name, leader string
		// lastReady, if set, is how long ago the state file is made to say that it was.
		lastReady time.Duration
		ready     bool
	}{
		{name: "never ready"},
		{name: "a leader", leader: "127.0.0.1:8300", ready: true},
		{name: "just lost", ready: true},
		{name: "lost within the grace", lastReady: 59 * time.Minute, ready: true},
		{name: "lost for longer", lastReady: 61 * time.Minute},
		{name: "the clock was set back", lastReady: -time.Minute},
	} {
		leader.Store(&step.leader)
		if step.lastReady != 0 {
			then := time.Now().Add(-step.lastReady)
			if err := os.Chtimes(p.StateFile, then, then); err != nil {
				t.Fatal(err)
			}
		}

		err := c.Probe(t.Context(), p, hclog.NewNullLogger())

		if ready := err == nil; ready != step.ready {
			t.Errorf("%s: got %v", step.name, err)
		}
		if why, ok := errors.AsType[*exit.Error](err); ok && why.Code != exit.NotReady {
			t.Errorf("%s: the exit code is %d", step.name, why.Code)
		}
	}
}

func TestAProbeThatRunsOutOfTimeDoesNotBlameTheAgent(t *testing.T) {
	var leader atomic.Pointer[string]
	leader.Store(new("127.0.0.1:8300"))
	p := Probe{Timeout: time.Nanosecond, Goal: Goal{CanStop: true}, StateFile: filepath.Join(t.TempDir(), "state")}

	err := connectTo(t, &leader).Probe(t.Context(), p, hclog.NewNullLogger())

	why, _ := errors.AsType[*exit.Error](err)
	if why == nil || why.Code != exit.NotReady || !says(why, "the probe ran out of time after 1ns") {
		t.Errorf("got %v", err)
	}
}
