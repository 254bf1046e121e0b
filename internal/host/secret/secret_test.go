package secret

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
)

const (
	key   = "q+3Jm/8ZpL0sVb6TnYc2Xw9Rk4HdGf7aUe1oIi5MNBQ="
	uuid  = "6f1c2a9e-3b7d-4e58-9a10-c4d5e6f70812"
	block = "-----BEGIN EC PRIVATE KEY-----\nMHcCAQEEIB8ZpL0\n-----END EC PRIVATE KEY-----"
)

func TestTextCannotBePrinted(t *testing.T) {
	holder := struct{ Shown, hidden Text }{New("hunter2"), New("hunter2")}
	encoded, err := json.Marshal(holder)
	printed := string(encoded)
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%d"} {
		printed += fmt.Sprintf(verb+verb, holder, &holder)
	}
	if err != nil || strings.Contains(printed, "hunter2") || holder.Shown != holder.hidden || holder.Shown.Reveal() != "hunter2" {
		t.Error(printed, err)
	}
}

func TestScrub(t *testing.T) {
	for text, want := range map[string]string{
		`"agent -encrypt=` + key + ` -server" was not found`: `"agent -encrypt=<redacted> -server" was not found`,
		"open " + uuid + ": no such file":                    "open <redacted>: no such file",
		"open " + strconv.Quote(block):                       `open "<redacted>"`,
		"a key of 16 bytes: 3Zk9yU0hQm5vR2x8cE1hTw==.":       "a key of 16 bytes: <redacted>.",
		"the node ID " + uuid + " is taken":                  "",
		"/var/lib/Consul/Datacenter1/serf/snapshot":          "",
		"consul-server-0.consul-server.consul.svc":           "",
	} {
		if want == "" {
			want = text
		}
		if got := Scrub(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestShowHidesWhatWasNotAskedFor(t *testing.T) {
	for _, value := range []string{"consul:8301", "[fd00::1]:8301", "/etc/consul.d/my keys.hcl", "{{ GetPrivateIP }}", `C:\consul\data`} {
		if Show(value) != value {
			t.Errorf("%q is hidden", value)
		}
	}
	for _, value := range []string{
		key, uuid, block,
		`{"acl": {"tokens": {"agent": "x"}}}`,
		"provider:aws secret_access_key:x",
		"agent -encrypt x",
		"http://u:x@host",
	} {
		if Show(value) != Redacted {
			t.Errorf("%q is shown", value)
		}
	}
}

func FuzzScrub(f *testing.F) {
	f.Add("-encrypt=", `\n`)
	f.Add(block[:30], uuid)
	f.Fuzz(func(t *testing.T, before, after string) {
		line, _ := json.Marshal(before + " " + key + " " + after)
		if got := Scrub(string(line)); strings.Contains(got, key) || !json.Valid([]byte(got)) {
			t.Errorf("%s gives %s", line, got)
		}
	})
}
