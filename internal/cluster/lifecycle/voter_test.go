package lifecycle

import (
	"strings"
	"testing"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
)

// Only Consul Enterprise has read replicas and upgrade migrations.
func TestServersWithoutAVote(t *testing.T) {
	for says, change := range map[string]func(*seat){
		"":                     func(s *seat) { s.replica = true },
		"has not caught up":    func(s *seat) { s.replica, s.leaderIndex = true, 9000 },
		"has not promoted it":  func(s *seat) { s.version, s.leaderVersion = "1.20.1", "1.20.1" },
		"an upgrade migration": func(s *seat) { s.version, s.leaderVersion = "1.21.0", "1.20.1" },
		"does not list its ID": func(s *seat) { s.replica, s.raft = true, nil },
	} {
		s := seat{server: true, id: "a", address: "10.0.0.1:8300", raft: []consulapi.RaftServer{{ID: "a", Address: "10.0.0.1:8300"}}, index: 10, leaderIndex: 10}
		change(&s)
		if why := s.judge().why; (why == nil) != (says == "") || why != nil && !strings.Contains(why.Cause, says) {
			t.Errorf("want %q, got %v", says, why)
		}
	}
}
