//go:build linux

package cli

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/test/rig"
)

type lintReport struct {
	finding.Report
	Agents int
	text   string
	exit   int
}

func lint(t *testing.T, dir string, args ...string) (report lintReport) {
	t.Helper()
	cmd := rig.Command(slices.Concat([]string{tools.ConsulInit, "lint", "--format=json"}, args)...)
	cmd.Dir = dir
	out, _ := cmd.Output()
	if err := json.Unmarshal(out, &report); err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
	report.text, report.exit = string(out), cmd.ProcessState.ExitCode()
	return report
}

// The overlays are rendered and linted in test/containers/k8s/lint, which has kubectl.
func TestLintFindsNothingInDeploy(t *testing.T) {
	for path, agents := range map[string]int{"deploy": 7, "deploy/kubernetes": 2, "deploy/compose/compose.yaml": 4, "deploy/examples/prepare.yaml": 1} {
		if report := lint(t, "../..", "--strict", path); report.exit != 0 || !report.OK || report.Agents != agents {
			t.Errorf("%s must pass with %d agents:\n%s", path, agents, report.text)
		}
	}
}

// openManifests have no ACLs, and so no settings in a Secret: lint can be sure of each slip in them.
const openManifests = "../testdata/kubernetes-74cabb7"

func TestLintRefusesManifestsThatServeTheKey(t *testing.T) {
	if report := lint(t, openManifests, "--strict", "."); report.exit != 78 || strings.Count(report.text, `"key-served"`) != 2 {
		t.Errorf("the servers and the clients must both fail:\n%s", report.text)
	}
}

// edit replaces the first match of a pattern in a file under deploy/.
type edit struct{ file, pattern, text string }

const (
	serverFile  = "kubernetes/server.yaml"
	clientFile  = "kubernetes/client.yaml"
	composeFile = "compose/compose.yaml"

	gossipKey      = "q+3Jm/8ZpL0sVb6TnYc2Xw9Rk4HdGf7aUe1oIi5MNBQ="
	otherGossipKey = "3Zk9yU0hQm5vR2x8cE1hTw=="
)

func addSecret(file, name, field, value string) edit {
	return edit{file, `\z`, "---\napiVersion: v1\nkind: Secret\nmetadata: {name: " + name + "}\n" + field + ":\n  key: " + value + "\n"}
}

func addFlag(file, flag string) edit {
	return edit{file, `(?m)^( +- )agent$`, "${1}agent\n${1}" + flag}
}

func TestLintNamesEachSlipInDeploy(t *testing.T) {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	twice := encode(encode(gossipKey))
	const fail, warn = finding.StatusFail, finding.StatusWarn
	for _, slip := range []struct {
		name   string
		status finding.Status
		code   finding.Code
		// at is on the line that must be named, in the file of the first edit.
		at    string
		edits []edit
	}{
		{"raw key", fail, finding.KeyInvalid, gossipKey, []edit{addSecret(serverFile, "consul-gossip", "data", gossipKey)}},
		{"key encoded twice", fail, finding.KeyInvalid, twice, []edit{addSecret(serverFile, "consul-gossip", "data", twice)}},
		{"no POD_IP", fail, finding.UnexpandedVariable, "$(POD_IP)", []edit{{serverFile, `name: POD_IP`, "name: IP"}}},
		{"two replicas", fail, finding.TooFewServers, "replicas: 2", []edit{{serverFile, `replicas: 3`, "replicas: 2"}}},
		{"another key", fail, finding.KeyMismatch, otherGossipKey, []edit{
			addSecret(clientFile, "other", "stringData", otherGossipKey), {clientFile, `secretName: consul-gossip`, "secretName: other"},
			addSecret(serverFile, "consul-gossip", "data", encode(gossipKey)),
		}},
		{"clients' datacenter", fail, finding.DatacenterMismatch, "=east", []edit{addFlag(clientFile, "-datacenter=east")}},
		{"servers' datacenter", fail, finding.DatacenterMismatch, "=east", []edit{addFlag(serverFile, "-datacenter=east")}},
		{"unpublished", fail, finding.PeersNeverPublished, "clusterIP: None", []edit{{serverFile, ` +publishNotReadyAddresses: true\n`, ""}}},
		{"ordered", fail, finding.OrderedReadyDeadlock, "OrderedReady", []edit{{serverFile, `Policy: Parallel`, "Policy: OrderedReady"}}},
		{"misspelt Service", warn, finding.UnknownPeer, "consul-servers", []edit{{clientFile, `join=consul-server`, "join=consul-servers"}}},
		{"fourth pod", warn, finding.UnknownPeer, "server-3", []edit{addFlag(clientFile, "-retry-join=consul-server-3.consul-server")}},
		{"no vote", warn, finding.UnsafeRollout, ", probe,", []edit{{serverFile, `probe, --voter`, "probe"}}},
		{"emptyDir", warn, finding.EphemeralServerData, "name: data, emptyDir", []edit{
			{serverFile, `(?s)  volumeClaimTemplates:.*`, "        - {name: data, emptyDir: {}}\n"},
		}},
		{"no volume", warn, finding.EphemeralServerData, "-data-dir", []edit{{serverFile, ` +- \{name: data, mountPath.*\n`, ""}}},
		{"fixed name", fail, finding.SharedIdentity, "-node=agent", []edit{{clientFile, `-node=\S+`, "-node=agent"}}},
		{"fixed ID", fail, finding.SharedIdentity, "-node-id", []edit{addFlag(serverFile, "-node-id=55c9f142-274f-51a2-9aa3-52b87cae2e2a")}},
		{"plain leave", warn, finding.UnboundedLeave, "[consul, leave]", []edit{{clientFile, `\[\S*consul-init, leave.*`, "[consul, leave]"}}},
		{"no join", warn, finding.NoPeers, "- agent", []edit{{serverFile, ` +- -retry-join.*\n`, ""}}},
		{"own flag", fail, finding.BadArgument, "--require-encrypted", []edit{{clientFile, `--require-encryption`, "--require-encrypted"}}},
		{"key file", fail, finding.KeyInvalid, "/consul/gosip", []edit{{clientFile, `=/consul/gossip`, "=/consul/gosip"}}},
		{"local config", fail, finding.ConfigInvalid, "CONSUL_LOCAL_CONFIG", []edit{{composeFile, `(CONSUL_LOCAL_CONFIG:) .*`, "$1 '{server = true}'"}}},
		{"own variable", fail, finding.BadArgument, "CONSUL_INIT_TIMEOUT", []edit{{composeFile, `( +)CONSUL_INIT_PEER`, "${1}CONSUL_INIT_TIMEOUT: 5\n$0"}}},
		{"five expected", fail, finding.TooFewServers, "expect=5", []edit{{composeFile, `expect=3`, "expect=5"}}},
		{"fourth service", warn, finding.UnknownPeer, "{1..4}", []edit{{composeFile, `\{1\.\.3\}`, "{1..4}"}}},
		{"unrendered", fail, finding.UnrenderedTemplate, ".Values", []edit{{serverFile, `replicas: 3`, "replicas: {{ .Values.replicas }}"}}},
	} {
		t.Run(slip.name, func(t *testing.T) {
			dir := t.TempDir()
			if err := errors.Join(os.CopyFS(dir+"/compose", os.DirFS("../../deploy/compose")), os.CopyFS(dir+"/kubernetes", os.DirFS(openManifests))); err != nil {
				t.Fatal(err)
			}
			var text string
			for _, e := range slices.Backward(slip.edits) {
				text = e.apply(t, dir)
			}
			file := slip.edits[0].file
			before, _, _ := strings.Cut(text, slip.at)
			line := 1 + strings.Count(before, "\n")

			report := lint(t, dir, filepath.Dir(file))
			named := slices.ContainsFunc(report.Findings, func(f finding.Finding) bool {
				return f.Status == slip.status && f.Code == slip.code && f.File == file && f.Line == line && f.Hint != ""
			})
			if !named || report.exit != map[finding.Status]int{fail: 78}[slip.status] {
				t.Errorf("want %s %s at %s:%d, got exit %d and:\n%s", slip.status, slip.code, file, line, report.exit, report.text)
			}
			for _, secret := range []string{gossipKey, otherGossipKey, encode(gossipKey), twice} {
				if strings.Contains(report.text, secret[:12]) {
					t.Errorf("a key is printed:\n%s", report.text)
				}
			}
		})
	}
}

// apply returns the file's new text.
func (e edit) apply(t *testing.T, dir string) string {
	t.Helper()
	path, pattern := filepath.Join(dir, e.file), regexp.MustCompile(e.pattern)
	old, err := os.ReadFile(path)
	match := pattern.FindSubmatchIndex(old)
	if err != nil || match == nil {
		t.Fatalf("deploy/%s has no %s (%v)", e.file, e.pattern, err)
	}
	changed := slices.Concat(old[:match[0]], pattern.Expand(nil, []byte(e.text), old, match), old[match[1]:])
	if err := os.WriteFile(path, changed, 0o600); err != nil {
		t.Fatal(err)
	}
	return string(changed)
}
