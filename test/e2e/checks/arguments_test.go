//go:build linux

package checks

import (
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
)

func TestArgumentFaults(t *testing.T) {
	runFaults(t, map[string]fault{
		"join swallows the key": {
			args:   []string{"-retry-join", "-encrypt=" + e2e.Key32},
			check:  "arguments",
			status: "fail",
			says:   []string{"-retry-join has no value", "swallows -encrypt"},
		},
		"join at the end": {
			args:   []string{"-retry-join"},
			check:  "arguments",
			status: "fail",
			says:   []string{"no value"},
			dies:   "needs an argument",
		},
		"bool with a space": {
			args:   []string{"-server", "true"},
			check:  "arguments",
			status: "fail",
			says:   []string{"-server=true"},
			dies:   "extra arguments",
		},
		"second peer, no flag": {
			args:   []string{"-retry-join", "a", "hunter2"},
			check:  "arguments",
			status: "fail",
			says:   []string{"repeated"},
			dies:   "extra arguments",
		},
		"flag and value as one": {
			args:   []string{"-encrypt " + e2e.Key32},
			check:  "arguments",
			status: "fail",
			says:   []string{"-flag=value"},
			dies:   "not defined",
		},
		"count that is a word": {
			args:   []string{"-bootstrap-expect=three"},
			check:  "arguments",
			status: "fail",
			says:   []string{"whole number"},
			dies:   "invalid value",
		},
		"negative port": {args: []string{"--dns-port", "-1"}, check: "arguments", status: "ok"},
		"missing config dir": {
			args:   []string{"-config-dir=nowhere"},
			check:  "config",
			status: "fail",
			says:   []string{"nowhere", "does not exist"},
			dies:   "no such file",
		},
		"file that Consul skips": {
			args:   []string{"-config-file=a.JSON"},
			files:  map[string]string{"a.JSON": "junk"},
			check:  "config",
			status: "warn",
			says:   []string{"will skip a.JSON"},
		},
		"commas": {
			args:   []string{"-retry-join=a,b,c"},
			check:  "peers",
			status: "warn",
			says:   []string{"commas do not split", "Repeat the flag"},
		},
		"URL": {
			args:   []string{"-retry-join=http://consul:8500"},
			check:  "peers",
			status: "warn",
			says:   []string{"serf port", "not a URL"},
		},
		"URL with a password": {
			args:   []string{"-retry-join=http://me:hunter2@consul"},
			check:  "peers",
			status: "warn",
			says:   []string{"not a URL"},
		},
		"HTTP port": {
			args:   []string{"-retry-join=10.77.0.1:8500"},
			check:  "peers",
			status: "warn",
			says:   []string{"serf port"},
		},
		"empty entry": {
			args:   []string{"-retry-join", ""},
			check:  "peers",
			status: "warn",
			says:   []string{"empty"},
		},
		"name that is not there": {
			args:   []string{"-retry-join=consul"},
			check:  "peers",
			status: "warn",
			says:   []string{"consul: NXDOMAIN"},
		},
		// A provider that Consul does not know, so that it calls no cloud's API.
		"provider": {
			args:   []string{"-retry-join=provider=none tag_key=x secret_access_key=hunter2"},
			check:  "peers",
			status: "skip",
			says:   []string{"not DNS"},
		},
		"only self": {
			args:   []string{"-server", "-bootstrap-expect=3", "-retry-join=" + e2e.Service},
			setUp:  func(n *e2e.Node) { n.World.Publish(n) },
			check:  "peers",
			status: "warn",
			says:   []string{"only self"},
		},
		"a seed that joins its own name": {
			args:   []string{"-server", "-bootstrap-expect=3", "-retry-join=host"},
			check:  "peers",
			status: "ok",
			says:   []string{"only self"},
		},
	})
}

// A newer Consul might know the word, so run leaves the verdict to it.
func TestMisspeltSettingIsNamedBeforeConsulDies(t *testing.T) {
	n := e2e.NewWorld(t).Node("host", "-retry-jion=x")
	n.Finds("arguments", "warn", "did you mean -retry-join?")
	n.Run().WaitLog("did you mean -retry-join?").WaitLog("flag provided but not defined")

	n.Args[len(n.Args)-1] = "-config-file=" + n.WriteFile("a.json", `{"retry_joni": ["x"]}`)
	n.Finds("config", "fail", "consul validate says", "retry_joni", "a.json")
	n.Run().WaitLog("did you mean retry_join?").WaitLog("invalid config key")
}
