//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/rig"
)

const (
	watchAddr = rig.Nameserver + ":9000"
	eventName = "deploy"
	// snapshotLag is how long serf may take to note an event on disk.
	snapshotLag = 4 * time.Second
)

// watches is the handler of every agent's watch for user events.
type watches struct {
	http.Server

	mu        sync.Mutex
	delivered map[delivery]time.Time
	// repeated has the service names of the agents that delivered an event twice.
	repeated map[string]bool
}

type delivery struct{ service, eventID string }

func listenForWatches(hub *rig.Host) (*watches, error) {
	w := &watches{delivered: map[delivery]time.Time{}, repeated: map[string]bool{}}
	w.Handler = w
	var listener net.Listener
	if err := hub.Do(func() (err error) { listener, err = net.Listen("tcp", watchAddr); return err }); err != nil {
		return nil, err
	}
	go w.Serve(listener) //nolint:errcheck // it ends with Close
	return w, nil
}

func (*watches) flag(a *agent) string {
	return fmt.Sprintf(`-hcl=watches = [{ type = "event", name = %q, handler_type = "http", http_handler_config { path = %q } }]`,
		eventName, "http://"+watchAddr+"/"+a.service)
}

func (w *watches) ServeHTTP(reply http.ResponseWriter, request *http.Request) {
	var events []api.UserEvent
	if err := json.NewDecoder(request.Body).Decode(&events); err != nil {
		http.Error(reply, err.Error(), http.StatusBadRequest)
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, event := range events {
		d := delivery{request.URL.Path[1:], event.ID}
		if _, again := w.delivered[d]; again {
			w.repeated[d.service] = true
		}
		w.delivered[d] = time.Now()
	}
}

// forgetSince drops a's latest deliveries. Whether serf had noted them on disk
// when the agent was stopped is chance.
func (w *watches) forgetSince(a *agent, since time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.delivered, func(d delivery, at time.Time) bool { return d.service == a.service && at.After(since) })
}

// takeRepeat reports whether a has delivered an event twice since the last call.
func (w *watches) takeRepeat(a *agent) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer delete(w.repeated, a.service)
	return w.repeated[a.service]
}
