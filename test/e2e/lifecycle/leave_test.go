//go:build linux

package lifecycle

import (
	"net/http"
	"os"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/e2e"
)

func TestServerThatStopsAloneLeaves(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Formed(e2e.UnderRun)
	servers[0].Tool(nil, "leave", "--server", "--timeout=1m").Exits(0, "has left")
	servers[1].Tool(nil, "leave", "--server", "--timeout=1m").Exits(69, "keeps its vote", "2 of 3")
}

func TestServersThatStopTogetherKeepTheirVotes(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Formed(e2e.UnderRun)
	_, err := servers[0].API().KV().Put(&api.KVPair{Key: "kept", Value: []byte("yes")}, nil)
	e2e.Must(t, err)

	var hooks []*e2e.Node
	for _, n := range servers {
		hooks = append(hooks, n.Tool(nil, "leave", "--server", "--timeout=1m"))
	}
	for _, hook := range hooks {
		hook.Exits(69, "keeps its vote", "is stopping too")
	}
	servers[0].Stop()
	servers[1].Tool(nil, "leave", "--server", "--timeout=1m").Exits(69, "keeps its vote")
	for _, n := range servers[1:] {
		n.Stop()
	}

	e2e.Must(t, os.RemoveAll(servers[1].DataDir))
	for _, n := range servers {
		n.Run()
	}
	w.Until("the value is back", func() error {
		// A new leader answers a default read before it has applied its log.
		pair, _, err := servers[0].API().KV().Get("kept", &api.QueryOptions{RequireConsistent: true})
		if err == nil && pair == nil {
			t.Fatal("the value is lost")
		}
		return err
	})
}

// Consul sometimes exits before its reply is out. Here that is injected every time.
func TestLeaveWhenTheReplyIsLost(t *testing.T) {
	w := e2e.NewWorld(t)
	for _, exits := range []bool{true, false} {
		n := w.Bare("agent")
		listener := n.Listen(8500)
		go func() {
			_ = http.Serve(listener, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
				if exits {
					listener.Close()
				}
				panic(http.ErrAbortHandler)
			}))
		}()
		if exits {
			n.Tool(nil, "leave", "--server").Exits(0, "has left")
		} else {
			n.Tool(nil, "leave", "--server", "--timeout=1s").Exits(69, "did not leave")
		}
	}
}
