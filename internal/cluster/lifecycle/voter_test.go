package lifecycle

import (
	"testing"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
)

// Only Consul Enterprise has read replicas and upgrade migrations.
func TestServersWithoutAVote(t *testing.T) {
	for want, change := range map[string]func(*voterFacts){
		"":                     func(f *voterFacts) { f.replica = true },
		"has not caught up":    func(f *voterFacts) { f.replica, f.leaderIndex = true, 9000 },
		"has not promoted it":  func(f *voterFacts) { f.version, f.leaderVersion = "1.20.1", "1.20.1" },
		"an upgrade migration": func(f *voterFacts) { f.version, f.leaderVersion = "1.21.0", "1.20.1" },
		"does not list its ID": func(f *voterFacts) { f.replica, f.raft = true, nil },
	} {
		facts := voterFacts{
			server:      true,
			id:          "a",
			address:     "10.0.0.1:8300",
			raft:        []consulapi.RaftServer{{ID: "a", Address: "10.0.0.1:8300"}},
			index:       10,
			leaderIndex: 10,
		}
		change(&facts)
		if why := facts.judge().why; !says(why, want) {
			t.Errorf("want %q, got %v", want, why)
		}
	}
}
