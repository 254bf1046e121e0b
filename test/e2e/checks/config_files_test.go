//go:build linux

package checks

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/test/e2e"
)

// scatter sets a few settings many times over, in every place that Consul reads.
func scatter(n *e2e.Node, random *rand.Rand) {
	for i := range 14 {
		settings := []struct{ flag, key, text, literal string }{
			{"node", "node_name", fmt.Sprint("n", i), fmt.Sprintf(`"n%d"`, i)},
			{"datacenter", "datacenter", fmt.Sprint("DC", i), fmt.Sprintf(`"DC%d"`, i)},
			{"retry-join", "retry_join", fmt.Sprint("peer", i), fmt.Sprintf(`["peer%d"]`, i)},
			{"serf-lan-port", "ports", fmt.Sprint(9000 + i), fmt.Sprintf(`{"serf_lan"%%s %d}`, 9000+i)},
			{"server", "server", fmt.Sprint(i%2 == 0), fmt.Sprint(i%2 == 0)},
		}
		s := settings[random.IntN(len(settings))]
		if random.IntN(4) == 0 && s.key != "ports" {
			s.key = strings.ToUpper(s.key)
		}
		asJSON := fmt.Sprintf(`{"%s": %s}`, s.key, strings.ReplaceAll(s.literal, "%s", ":"))
		asHCL := s.key + " = " + strings.ReplaceAll(s.literal, "%s", " =")
		// Random names make the order in a directory differ from the order of writing.
		dir := fmt.Sprint("dir", random.IntN(2))
		file := fmt.Sprintf("%s/%c%d", dir, "aB_0"[random.IntN(4)], i)
		var arg string
		switch random.IntN(8) {
		case 0, 1:
			arg = strings.Repeat("-", 1+random.IntN(2)) + s.flag + "=" + s.text
		case 2:
			arg = "-hcl=" + asHCL
		case 3:
			arg = "-config-file=" + n.WriteFile(fmt.Sprint(i, ".hcl"), asJSON)
		case 4:
			n.WriteFile(file+".hcl", asHCL+"\r\n")
		case 5:
			n.WriteFile(file+".json", asJSON)
		case 6:
			n.WriteFile(file+".json.bak", asJSON)
			n.WriteFile(file+"/nested.json", asJSON)
		case 7:
			n.WriteFile(dir+"/README", "")
			e2e.Must(n.T, os.Symlink(n.WriteFile(fmt.Sprint("elsewhere/", i, ".json"), asJSON), n.Path(file+".json")))
		}
		_, err := os.Stat(n.Path(dir))
		if arg == "" && err == nil && !slices.Contains(n.Args, "-config-dir="+n.Path(dir)) {
			arg = "-config-dir=" + n.Path(dir)
		}
		if arg != "" {
			n.Args = append(n.Args, arg)
		}
	}
}

func TestPrecedenceMatchesConsul(t *testing.T) {
	t.Parallel()
	for seed := range uint64(16) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			n := e2e.NewWorld(t).Node("host", "-node=first")
			scatter(n, rand.New(rand.NewPCG(seed, 0)))
			ours := agentconfig.Load(machine.Local(), n.Args, nil)
			if report, printed := n.Check(); !report.OK {
				t.Fatalf("it was refused:\n%s", printed)
			}
			theirs := n.Plain().WaitUp().DebugConfig()
			var joins []string
			for _, entry := range ours.RetryJoin {
				joins = append(joins, entry.V)
			}
			got := fmt.Sprint(ours.NodeName.V, ours.Datacenter.V, ours.Server.V, ours.SerfLANPort.V, joins)
			want := fmt.Sprint(theirs.NodeName, theirs.Datacenter, theirs.ServerMode, theirs.SerfPortLAN,
				theirs.RetryJoinLAN)
			if got != want {
				t.Errorf("for %q we read %s, and Consul reads %s", n.Args, got, want)
			}
		})
	}
}

// Consul is the judge of each text: we refuse it only if Consul does.
func TestConfigTextsAreJudgedAsConsulJudgesThem(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ file, text, says string }{
		{"a.json", "", ""},
		{"a.json", "null", ""},
		{"a.json", "{\r\n\t\"NODE_NAME\": \"x\", \"ports\": [{\"serf_lan\": 9301}], \"server\": null\r\n}\r\n", ""},
		{"a.json", `{"bootstrap_expect": 1.0, "server": true, "retry_join": null, "ports": null}`, ""},
		{"a.json", "{\"node_meta\": {\"city\": \"M\xfcnchen\"}}", ""},
		{"a.hcl", `{"ports": {"serf_lan": 9301}, "retry_join": []}`, ""},
		{"a.hcl", "\"node_name\" = \"x\",\r\nserver = false, # why\r\n/* more */ ports = { http = 8500, }\r\n", ""},
		{"a.hcl", "node_name = \"x\"\nnode_name = \"y\"\n", ""},
		{"a.hcl", "node_name = <<END\nx\nEND\n", ""},
		{"a.hcl", " \n", ""},
		{"a.JSON", "junk", ""},
		{"a.json", "\ufeff{}", "line 1: it starts with a byte order mark"},
		{"a.hcl", "\ufeffserver = true", "line 1: it starts with a byte order mark"},
		{"a.json", "\xff\xfe{\x00}\x00", "UTF-16"},
		{"a.hcl", "\xfe\xff\x00a\x00=\x001", "UTF-16"},
		{"a.json", "{\n  // servers\n  \"server\": true\n}", "line 2: JSON cannot hold a comment"},
		{"a.json", "{\n\"server\": true,\n}", "line 2: JSON allows no trailing comma"},
		{"a.json", "{\n\"server\": true", "cut short"},
		{"a.json", "\n", "only white space"},
		{"a.json", "server = true", "If it is HCL"},
		{"a.json", "[]", "not a JSON object"},
		{"a.json", "{\n“server”: true}", "line 2: it has the character U+201C"},
		{"a.hcl", "\r\n\r\nserver\u00a0= true", "line 3: it has the character U+00A0"},
		{"a.hcl", "\n# M\xfcnchen\n", "line 2: it is not UTF-8"},
		{"a.hcl", "\nencrypt = hunter2", "line 2: a value is missing or has no quotes"},
		{"a.hcl", "ports { http = 1 }\nports { dns = 2 }", "ports has the wrong type"},
		{"a.json", "{\n\"retry_join\": \"consul\"}", "line 2: retry_join has the wrong type"},
		{"a.json", `{"bootstrap_expect": "3", "server": true}`, "without quotes"},
		{"a.json", `{"server": "true"}`, "true or false"},
		{"a.json", `{"retry_interval": "5"}`, "not a duration"},
		{"a.json", `{"datacenter": "eu west"}`, "datacenter"},
	} {
		t.Run(fmt.Sprintf("%s %+.30q", c.file, c.text), func(t *testing.T) {
			n := e2e.NewWorld(t).Node("host", "-config-dir=config")
			n.WriteFile("config/"+c.file, c.text)
			if c.says == "" {
				n.DrawsNoWarning()
				n.Run().WaitUp()
				return
			}
			n.Finds("config", "fail", "config/"+c.file, c.says)
			if n.Run().Exits(78, c.says).Logged("hunter2") {
				t.Error("the text is quoted")
			}
			if n.World.ExitCode(n.Plain().Process) == 0 {
				t.Error("Consul takes it")
			}
		})
	}
}
