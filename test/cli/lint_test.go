//go:build linux

package cli

import (
	"encoding/base64"
	"encoding/json"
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

func lint(t *testing.T, dir string, args ...string) lintReport {
	t.Helper()
	cmd := rig.Command(slices.Concat([]string{tools.ConsulInit, "lint", "--format=json"}, args)...)
	cmd.Dir = dir
	out, _ := cmd.Output() // the exit code goes into the report
	var report lintReport
	if err := json.Unmarshal(out, &report); err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
	report.text = string(out)
	report.exit = cmd.ProcessState.ExitCode()
	return report
}

// The overlays are rendered and linted in test/containers/k8s/lint, which has kubectl.
func TestLintFindsNothingInDeploy(t *testing.T) {
	for path, agents := range map[string]int{
		"deploy":                       8,
		"deploy/kubernetes":            2,
		"deploy/compose/compose.yaml":  4,
		"deploy/examples/prepare.yaml": 1,
	} {
		report := lint(t, "../..", "--strict", path)
		if report.exit != 0 || !report.OK || report.Agents != agents {
			t.Errorf("%s must pass with %d agents:\n%s", path, agents, report.text)
		}
	}
}

// openManifests have no ACLs, and so no settings in a Secret: lint can be sure of each mistake in them.
const openManifests = "../testdata/kubernetes-74cabb7"

func TestLintRefusesManifestsThatServeTheKey(t *testing.T) {
	report := lint(t, openManifests, "--strict", ".")
	if report.exit != 78 || strings.Count(report.text, `"key-served"`) != 2 {
		t.Errorf("the servers and the clients must both fail:\n%s", report.text)
	}
}

// edit replaces the first match of a pattern in a file under deploy/.
type edit struct{ file, pattern, text string }

const (
	serverFile  = "kubernetes/server.yaml"
	clientFile  = "kubernetes/client.yaml"
	composeFile = "compose/compose.yaml"
)

func addSecret(file, name, field, value string) edit {
	secret := "---\napiVersion: v1\nkind: Secret\nmetadata: {name: " + name + "}\n" + field + ":\n  key: " + value + "\n"
	return replace(file, `\z`, secret)
}

func replace(file, pattern, text string) edit { return edit{file: file, pattern: pattern, text: text} }

func addFlag(file, flag string) edit {
	return replace(file, `(?m)^( +- )agent$`, "${1}agent\n${1}"+flag)
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

var encodedTwice = encode(encode(gossipKey))

// mistake is a change to the files in deploy/, and the finding that it must draw.
type mistake struct {
	name   string
	status finding.Status
	code   finding.Code
	// at is on the line that must be named, in the file of the first edit.
	at    string
	edits []edit
}

var mistakes = []mistake{
	{
		name:   "raw key",
		status: finding.StatusFail,
		code:   finding.KeyInvalid,
		at:     gossipKey,
		edits:  []edit{addSecret(serverFile, "consul-gossip", "data", gossipKey)},
	},
	{
		name:   "key encoded twice",
		status: finding.StatusFail,
		code:   finding.KeyInvalid,
		at:     encodedTwice,
		edits:  []edit{addSecret(serverFile, "consul-gossip", "data", encodedTwice)},
	},
	{
		name:   "no POD_IP",
		status: finding.StatusFail,
		code:   finding.UnexpandedVariable,
		at:     "$(POD_IP)",
		edits:  []edit{replace(serverFile, `name: POD_IP`, "name: IP")},
	},
	{
		name:   "two replicas",
		status: finding.StatusFail,
		code:   finding.TooFewServers,
		at:     "replicas: 2",
		edits:  []edit{replace(serverFile, `replicas: 3`, "replicas: 2")},
	},
	{
		name:   "another key",
		status: finding.StatusFail,
		code:   finding.KeyMismatch,
		at:     otherGossipKey,
		edits: []edit{
			addSecret(clientFile, "other", "stringData", otherGossipKey),
			replace(clientFile, `secretName: consul-gossip`, "secretName: other"),
			addSecret(serverFile, "consul-gossip", "data", encode(gossipKey)),
		},
	},
	{
		name:   "clients' datacenter",
		status: finding.StatusFail,
		code:   finding.DatacenterMismatch,
		at:     "=east",
		edits:  []edit{addFlag(clientFile, "-datacenter=east")},
	},
	{
		name:   "servers' datacenter",
		status: finding.StatusFail,
		code:   finding.DatacenterMismatch,
		at:     "=east",
		edits:  []edit{addFlag(serverFile, "-datacenter=east")},
	},
	{
		name:   "unpublished",
		status: finding.StatusFail,
		code:   finding.PeersNeverPublished,
		at:     "clusterIP: None",
		edits:  []edit{replace(serverFile, ` +publishNotReadyAddresses: true\n`, "")},
	},
	{
		name:   "ordered",
		status: finding.StatusFail,
		code:   finding.OrderedReadyDeadlock,
		at:     "OrderedReady",
		edits:  []edit{replace(serverFile, `Policy: Parallel`, "Policy: OrderedReady")},
	},
	{
		name:   "misspelt Service",
		status: finding.StatusWarn,
		code:   finding.UnknownPeer,
		at:     "consul-servers",
		edits:  []edit{replace(clientFile, `join=consul-server`, "join=consul-servers")},
	},
	{
		name:   "fourth pod",
		status: finding.StatusWarn,
		code:   finding.UnknownPeer,
		at:     "server-3",
		edits:  []edit{addFlag(clientFile, "-retry-join=consul-server-3.consul-server")},
	},
	{
		name:   "no vote",
		status: finding.StatusWarn,
		code:   finding.UnsafeRollout,
		at:     ", probe,",
		edits:  []edit{replace(serverFile, `probe, --voter`, "probe")},
	},
	{
		name:   "emptyDir",
		status: finding.StatusWarn,
		code:   finding.EphemeralServerData,
		at:     "name: data, emptyDir",
		edits:  []edit{replace(serverFile, `(?s)  volumeClaimTemplates:.*`, "        - {name: data, emptyDir: {}}\n")},
	},
	{
		name:   "no volume",
		status: finding.StatusWarn,
		code:   finding.EphemeralServerData,
		at:     "-data-dir",
		edits:  []edit{replace(serverFile, ` +- \{name: data, mountPath.*\n`, "")},
	},
	{
		name:   "fixed name",
		status: finding.StatusFail,
		code:   finding.SharedIdentity,
		at:     "-node=agent",
		edits:  []edit{replace(clientFile, `-node=\S+`, "-node=agent")},
	},
	{
		name:   "fixed ID",
		status: finding.StatusFail,
		code:   finding.SharedIdentity,
		at:     "-node-id",
		edits:  []edit{addFlag(serverFile, "-node-id=55c9f142-274f-51a2-9aa3-52b87cae2e2a")},
	},
	{
		name:   "plain leave",
		status: finding.StatusWarn,
		code:   finding.UnboundedLeave,
		at:     "[consul, leave]",
		edits:  []edit{replace(clientFile, `\[\S*consul-init, leave.*`, "[consul, leave]")},
	},
	{
		name:   "no join",
		status: finding.StatusWarn,
		code:   finding.NoPeers,
		at:     "- agent",
		edits:  []edit{replace(serverFile, ` +- -retry-join.*\n`, "")},
	},
	{
		name:   "own flag",
		status: finding.StatusFail,
		code:   finding.BadArgument,
		at:     "--require-encrypted",
		edits:  []edit{replace(clientFile, `--require-encryption`, "--require-encrypted")},
	},
	{
		name:   "key file",
		status: finding.StatusFail,
		code:   finding.KeyInvalid,
		at:     "/consul/gosip",
		edits:  []edit{replace(clientFile, `=/consul/gossip`, "=/consul/gosip")},
	},
	{
		name:   "local config",
		status: finding.StatusFail,
		code:   finding.ConfigInvalid,
		at:     "CONSUL_LOCAL_CONFIG",
		edits:  []edit{replace(composeFile, `(CONSUL_LOCAL_CONFIG:) .*`, "$1 '{server = true}'")},
	},
	{
		name:   "own variable",
		status: finding.StatusFail,
		code:   finding.BadArgument,
		at:     "CONSUL_INIT_TIMEOUT",
		edits:  []edit{replace(composeFile, `( +)CONSUL_INIT_PEER`, "${1}CONSUL_INIT_TIMEOUT: 5\n$0")},
	},
	{
		name:   "five expected",
		status: finding.StatusFail,
		code:   finding.TooFewServers,
		at:     "expect=5",
		edits:  []edit{replace(composeFile, `expect=3`, "expect=5")},
	},
	{
		name:   "fourth service",
		status: finding.StatusWarn,
		code:   finding.UnknownPeer,
		at:     "{1..4}",
		edits:  []edit{replace(composeFile, `\{1\.\.3\}`, "{1..4}")},
	},
	{
		name:   "unrendered",
		status: finding.StatusFail,
		code:   finding.UnrenderedTemplate,
		at:     ".Values",
		edits:  []edit{replace(serverFile, `replicas: 3`, "replicas: {{ .Values.replicas }}")},
	},
}

func TestLintNamesEachSlipInDeploy(t *testing.T) {
	for _, m := range mistakes {
		t.Run(m.name, func(t *testing.T) {
			dir := t.TempDir()
			file, line := m.apply(t, dir)
			wantExit := 0
			if m.status == finding.StatusFail {
				wantExit = 78
			}

			report := lint(t, dir, filepath.Dir(file))

			named := slices.ContainsFunc(report.Findings, func(f finding.Finding) bool {
				return f.Status == m.status && f.Code == m.code && f.File == file && f.Line == line && f.Hint != ""
			})
			if !named || report.exit != wantExit {
				t.Errorf("want %s %s at %s:%d, got exit %d and:\n%s", m.status, m.code, file, line, report.exit, report.text)
			}
			for _, secret := range []string{gossipKey, otherGossipKey, encode(gossipKey), encodedTwice} {
				if strings.Contains(report.text, secret[:12]) {
					t.Errorf("a key is printed:\n%s", report.text)
				}
			}
		})
	}
}

// apply copies the files to dir, makes the mistake in them, and returns where it is.
func (m mistake) apply(t *testing.T, dir string) (file string, line int) {
	t.Helper()
	if err := os.CopyFS(dir+"/compose", os.DirFS("../../deploy/compose")); err != nil {
		t.Fatal(err)
	}
	if err := os.CopyFS(dir+"/kubernetes", os.DirFS(openManifests)); err != nil {
		t.Fatal(err)
	}

	// The first edit comes last, so that text is the final text of its file.
	var text string
	for _, e := range slices.Backward(m.edits) {
		text = e.apply(t, dir)
	}
	before, _, _ := strings.Cut(text, m.at)
	return m.edits[0].file, 1 + strings.Count(before, "\n")
}

// apply returns the file's new text.
func (e edit) apply(t *testing.T, dir string) string {
	t.Helper()
	path := filepath.Join(dir, e.file)
	pattern := regexp.MustCompile(e.pattern)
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
