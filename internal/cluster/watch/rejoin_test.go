package watch

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/consul/raftlog"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/gather/running"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/samecluster"
)

func agentWith(t *testing.T, flags ...string) running.Instance {
	t.Helper()
	command := []string{"consul", "agent", "-node=local", "-bind=127.0.0.1", "-data-dir=" + t.TempDir()}
	local, err := running.Find(append(command, flags...))
	must(t, err)
	return local
}

// listOf has live servers that expect three.
func listOf(servers int) gossip.List {
	var list gossip.List
	for i := range servers {
		member := gossip.Member{Name: fmt.Sprint("server-", i), Addr: netip.MustParseAddrPort(fmt.Sprintf("127.0.0.%d:8301", i+1))}
		list.Members = append(list.Members, member.WithTags("role", "consul", "id", fmt.Sprint("id-", i), "port", "8300", "expect", "3"))
	}
	return list
}

func TestARejoinTakesTwoLooksInARow(t *testing.T) {
	for _, c := range []struct {
		name string
		// servers has a digit for each look: how many live servers the agent lists. tries has an x where it is to rejoin.
		flag, servers, tries string
	}{
		{"a client that stays alone", "-server=false", "30000", "..xxx"},
		{"a client that is alone now and then", "-server=false", "30101", "....."},
		{"a client with one server of three", "-server=false", "31111", "....."},
		{"a server with one other of two", "-server=true", "3223221", "..x..xx"},
	} {
		t.Run(c.name, func(t *testing.T) {
			local := agentWith(t, c.flag)
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				tries := []byte(strings.Repeat(".", len(c.servers)))
				look := 0

				w := newWatcher(Options{Interval: time.Minute}, hclog.NewNullLogger())
				w.rejoiner.join = func(_ context.Context, _ contact.Joiner, remembered []samecluster.Server, _ hclog.Logger) int {
					tries[look] = 'x'
					if len(remembered) != 3 {
						t.Errorf("it remembers %v", remembered)
					}
					return 1
				}
				w.repeat(ctx, func(ctx context.Context) diagnosis.Report {
					if look == len(c.servers) {
						cancel()
						return reportOf()
					}
					w.rejoiner.rejoinIfNeeded(ctx, local, listOf(int(c.servers[look]-'0')))
					look++
					return reportOf()
				})

				if string(tries) != c.tries {
					t.Errorf("tried at %s, want %s", tries, c.tries)
				}
				want := fmt.Sprintf("\nconsul_init_rejoins_total %d\n", strings.Count(c.tries, "x"))
				if metrics := string(*w.metrics.Load()); !strings.Contains(metrics, want) {
					t.Errorf("the metrics lack %q:\n%s", want, metrics)
				}
			})
		})
	}
}

func TestOnlyTheFirstTrySaysWhyItFails(t *testing.T) {
	local := agentWith(t)
	log, logged := newLog()
	joins := 0
	r := rejoiner{log: log}
	r.join = func(_ context.Context, _ contact.Joiner, _ []samecluster.Server, log hclog.Logger) int {
		log.Warn("not joining")
		return joins
	}

	for range 5 {
		r.rejoinIfNeeded(t.Context(), local, listOf(0))
	}
	joins = 1
	r.rejoinIfNeeded(t.Context(), local, listOf(0))

	if want := "[WARN]  not joining\n[INFO]  joined the agent to a peer\n"; logged.String() != want {
		t.Errorf("logged %q, want %q", logged, want)
	}
}

func TestADataDirectoryThatCannotBeWrittenIsOnlyWarnedOf(t *testing.T) {
	local := agentWith(t)
	must(t, os.WriteFile(filepath.Dir(memoryPath(local.Config.DataDir.V)), nil, 0o600))
	log, logged := newLog()
	r := rejoiner{log: log}

	r.rejoinIfNeeded(t.Context(), local, listOf(3))

	if !strings.Contains(logged.String(), "cannot keep the servers' IDs on disk") || len(r.memory.servers) != 3 {
		t.Errorf("it logged %q, and remembers %v", logged, r.memory.servers)
	}
}

func TestARaftLogThatCannotBeReadIsWarnedOfOnce(t *testing.T) {
	local := agentWith(t, "-server")
	db := raftlog.DB(local.Config.DataDir.V)
	must(t, os.MkdirAll(filepath.Dir(db), 0o700))
	must(t, os.WriteFile(db, []byte("junk"), 0o600))
	log, logged := newLog()
	r := rejoiner{log: log}

	for range 3 {
		r.rejoinIfNeeded(t.Context(), local, listOf(3))
	}

	if strings.Count(logged.String(), "the raft configuration cannot be read") != 1 {
		t.Errorf("it logged %q", logged)
	}
}
