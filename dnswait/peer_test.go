package dnswait_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/dnswait"
)

func TestParsePeer(t *testing.T) {
	for entry, want := range map[string]string{
		"consul":             "consul:8301",
		"Consul.Infra.:9301": "Consul.Infra.:9301",
		"tasks.stack_consul": "tasks.stack_consul:8301",
		"node/host":          "host:8301",
		"10.0.0.1":           "10.0.0.1:8301",
		"fd00::1":            "[fd00::1]:8301",
		"[fd00::1]":          "[fd00::1]:8301",
		"n/[::1]:1":          "[::1]:1",
	} {
		if got, err := dnswait.ParsePeer(entry, 8301); err != nil || got.String() != want {
			t.Errorf("ParsePeer(%q) = %v, %v; want %s", entry, got, err, want)
		}
	}
	for entry, want := range map[string]string{
		"":                      "empty",
		"a,b":                   "commas",
		"a b":                   "white space",
		"a\r":                   "white space",
		"https://a":             "URL",
		"$(PEER)":               "variable",
		"a-{0..2}":              "ranges",
		"a:http":                "port",
		"a:0":                   "port",
		"a:65536":               "port",
		"/a":                    "neither",
		"10.0.0.256":            "neither",
		"a..b":                  "neither",
		"-server":               "neither",
		"region=x provider=aws": "auto-join",
	} {
		if _, err := dnswait.ParsePeer(entry, 8301); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParsePeer(%q) = %v; want %q", entry, err, want)
		}
	}
}

func TestExpand(t *testing.T) {
	for pattern, want := range map[string]string{
		"a":             "a",
		"a-{0..2}.b":    "a-0.b a-1.b a-2.b",
		"{1..2}x{0..1}": "1x0 1x1 2x0 2x1",
		"{08..10}":      "08 09 10",
		"{9..10}":       "9 10",
	} {
		if got, err := dnswait.Expand(pattern); err != nil || !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("Expand(%q) = %v, %v", pattern, got, err)
		}
	}
	if got, err := dnswait.Expand("{1..32}.{1..32}"); len(got) != dnswait.MaxPeers {
		t.Errorf("the limit itself gives %d names, %v", len(got), err)
	}
	for _, pattern := range []string{
		"{2..0}", "{a..c}", "{0..2", "0..2}", "{}", "{-1..1}",
		"{0..1024}", "{0..9223372036854775807}", "{1..33}{1..32}",
	} {
		if _, err := dnswait.Expand(pattern); err == nil {
			t.Errorf("Expand(%q) passes", pattern)
		}
	}
}

func FuzzParsePeer(f *testing.F) {
	for _, seed := range []string{"consul:8301", "node/[fe80::1%eth0]:1", "provider=aws", "a,b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, entry string) {
		peer, err := dnswait.ParsePeer(entry, 8301)
		bad, isEntryError := errors.AsType[*dnswait.EntryError](err)
		hasFix := isEntryError && bad.Fix != ""
		if hasFix || errors.Is(err, dnswait.ErrProvider) {
			return
		}
		if again, againErr := dnswait.ParsePeer(peer.String(), 1); err != nil || againErr != nil || again != peer {
			t.Fatalf("%q gives %v (%v), which gives %v (%v)", entry, peer, err, again, againErr)
		}
	})
}

func FuzzExpand(f *testing.F) {
	f.Add("consul-{0..2}.dc{01..02}")
	f.Fuzz(func(t *testing.T, pattern string) {
		names, err := dnswait.Expand(pattern)
		hasBrace := func(name string) bool { return strings.ContainsAny(name, "{}") }
		if err == nil && (len(names) == 0 || len(names) > dnswait.MaxPeers || slices.ContainsFunc(names, hasBrace)) {
			t.Fatalf("%q gives %d names: %.5q", pattern, len(names), names)
		}
	})
}
