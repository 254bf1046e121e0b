package lifecycle

import (
	"context"
	"errors"
	"io/fs"
	"net/netip"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
)

func TestWaitingForTheAgentToExit(t *testing.T) {
	for _, c := range []struct {
		afterASecond, want error
		takes              time.Duration
	}{
		{syscall.ECONNREFUSED, nil, time.Second},
		{fs.ErrNotExist, nil, time.Second},
		{syscall.ECONNRESET, consulapi.ErrNoAnswer, 5 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			started := time.Now()
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second-time.Millisecond)
			defer cancel()

			err := waitForExit(ctx, func(context.Context) (string, error) {
				if time.Since(started) < time.Second {
					return "", nil
				}
				return "", c.afterASecond
			})

			if took := time.Since(started); !errors.Is(err, c.want) || took != c.takes {
				t.Errorf("%v: got %v after %v", c.afterASecond, err, took)
			}
		})
	}
}

// quietPool has servers of which none says that it stops.
type quietPool struct {
	servers int
	notices int
}

func (p *quietPool) Members(context.Context, netip.AddrPort) (gossip.List, error) {
	server := gossip.Member{}.WithTags("role", "consul")
	return gossip.List{Members: slices.Repeat([]gossip.Member{server}, p.servers)}, nil
}

func (p *quietPool) SayStopping(context.Context, string, uint64, []netip.AddrPort) error {
	p.notices++
	return nil
}

func TestAServerListensForOthersUnlessItIsTheOnlyOne(t *testing.T) {
	for _, c := range []struct {
		servers, notices int
		takes            time.Duration
	}{
		{1, 0, 0},
		{3, 1, 2 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			started := time.Now()
			pool := &quietPool{servers: c.servers}

			_, other, err := stopNotice{pool: pool, name: "a"}.exchange(t.Context())

			if took := time.Since(started); err != nil || other != "" || took != c.takes || pool.notices != c.notices {
				t.Errorf("%d servers: got %q and %v after %v and %d notices", c.servers, other, err, took, pool.notices)
			}
		})
	}
}

func TestOnlyANewNoticeOfAnotherServerCounts(t *testing.T) {
	notice := stopNotice{name: "a"}
	earlier := map[string]uint64{"b": 4}
	for want, current := range map[string]map[string]uint64{
		"":  {"a": 5, "b": 4},
		"b": {"a": 5, "b": 6},
		"c": {"b": 4, "c": 2},
	} {
		if got := notice.newlyStopping(earlier, current); got != want {
			t.Errorf("%v: got %q, want %q", current, got, want)
		}
	}
}
