//go:build linux

package bootstrap_test

import (
	"encoding/json"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/consul-init/consul-init/bootstrap"
	"github.com/consul-init/consul-init/test/rig"
)

// The whole pipeline in one process, where the race detector sees it.
func TestNameserverPutsAddressesInPlaceOfNames(t *testing.T) {
	dns, err := rig.ListenDNS("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer dns.Close()
	self, other := netip.MustParseAddr("127.0.77.1"), netip.MustParseAddr("127.0.77.2")
	for _, c := range []struct {
		listed []netip.Addr
		want   []string
	}{
		{[]netip.Addr{self, other}, []string{"127.0.77.2:28301"}},
		{[]netip.Addr{self}, nil},
		{nil, []string{"consul.test."}},
	} {
		dns.Serve(rig.Records("consul.test", c.listed...))
		out := filepath.Join(t.TempDir(), "out.json")
		command, err := bootstrap.Prepare(t.Context(), bootstrap.Options{
			Command: []string{"-server", "-data-dir=" + t.TempDir(), "-bind=" + self.String(), "-serf-lan-port=28301", "-http-port=28500"},
			Peers:   []string{"consul.test."}, Nameservers: []string{dns.Addr}, Out: out, Skip: []string{"address"},
			Interval: time.Millisecond, Timeout: time.Second, OnTimeout: bootstrap.OnTimeoutStart,
		})
		if err != nil || command[2] != "-config-file="+out {
			t.Fatalf("got %q, %v", command, err)
		}
		var config bootstrap.Config
		if data, err := os.ReadFile(out); err != nil || json.Unmarshal(data, &config) != nil || !slices.Equal(config.RetryJoin, c.want) {
			t.Errorf("with %v listed the config is %s (%v)", c.listed, data, err)
		}
	}
}
