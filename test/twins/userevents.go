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
	handlerAddr = rig.Nameserver + ":9000"
	eventName   = "deploy"
	// snapshotLag is how long serf may take to note an event on disk.
	snapshotLag = 4 * time.Second
)

// userEvents notes which user events each agent delivers. It is the HTTP handler of a Consul watch on every agent.
type userEvents struct {
	http.Server

	mu        sync.Mutex
	delivered map[delivery]time.Time
	// repeated has the service names of the agents that delivered an event twice.
	repeated map[string]bool
}

type delivery struct{ service, eventID string }

func newUserEvents() *userEvents {
	u := &userEvents{delivered: map[delivery]time.Time{}, repeated: map[string]bool{}}
	u.Handler = u
	return u
}

func (u *userEvents) listen(hub *rig.Host) error {
	return hub.Do(func() error {
		listener, err := net.Listen("tcp", handlerAddr)
		if err != nil {
			return err
		}
		go u.Serve(listener) //nolint:errcheck // it ends with Close
		return nil
	})
}

// flag makes a deliver its user events here, under the name of its service.
func (*userEvents) flag(a *agent) string {
	const watch = `-hcl=watches = [{ type = "event", name = %q, handler_type = "http", http_handler_config { path = %q } }]`
	return fmt.Sprintf(watch, eventName, "http://"+handlerAddr+"/"+a.service)
}

func (u *userEvents) ServeHTTP(reply http.ResponseWriter, request *http.Request) {
	var events []api.UserEvent
	if err := json.NewDecoder(request.Body).Decode(&events); err != nil {
		http.Error(reply, err.Error(), http.StatusBadRequest)
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, event := range events {
		d := delivery{service: request.URL.Path[1:], eventID: event.ID}
		if _, again := u.delivered[d]; again {
			u.repeated[d.service] = true
		}
		u.delivered[d] = time.Now()
	}
}

// forgetSince drops a's latest deliveries. Whether serf had noted them on disk
// when the agent was stopped is a race.
func (u *userEvents) forgetSince(a *agent, since time.Time) {
	u.mu.Lock()
	defer u.mu.Unlock()
	maps.DeleteFunc(u.delivered, func(d delivery, at time.Time) bool {
		return d.service == a.service && at.After(since)
	})
}

// takeRepeat reports whether a has delivered an event twice since the last call.
func (u *userEvents) takeRepeat(a *agent) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	repeated := u.repeated[a.service]
	delete(u.repeated, a.service)
	return repeated
}
