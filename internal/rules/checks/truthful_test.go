package checks_test

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/internal/consul/consulcli"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/consul/raftlog"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/test/pki"
)

// Each of these states is easily mistaken for a worse one.
func TestMessagesSayOnlyWhatIsKnown(t *testing.T) {
	holder := member("other", 2, "id", someID)
	timedOut := surveyed(pool(holder))
	timedOut.Survey.Holder = &agent.ProbedMember{Member: holder, Presence: gossip.Unknown}

	judgeSituations(t, map[string]situation{
		"a holder that timed out": {
			args:  "-node=me",
			files: files{"/data/node-id": someID},
			peers: timedOut,
			want:  "warn id-taken",
			says:  saying("It may be alive"),
		},
		"PEM text for a path": {
			hcl:  `ca_file = "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----"`,
			want: "fail tls-file",
			says: saying("holds PEM text"),
		},
		"a key from cloud {}": {
			hcl:  `cloud { resource_id = "organization/a" }`,
			says: saying("will ask for one through cloud"),
		},
		"and it is insisted on": {
			hcl:    `cloud { resource_id = "organization/a" }`,
			adjust: func(f *agent.Facts) { f.Request.RequireEncryption = true },
		},
	})
}

func TestWhatValidatePasses(t *testing.T) {
	const (
		loneCheck = `check { name = "up", ttl = "5s", service_id = "web" }` + "\n"
		scripts   = "-enable-script-checks -client=0.0.0.0"
	)
	oddExtension := func(minor int, want string) situation {
		return situation{
			args:   "-config-file=c.conf",
			files:  files{"c.conf": ""},
			adjust: func(f *agent.Facts) { f.Consul.Version = consulcli.Version{Major: 1, Minor: minor} },
			want:   want,
		}
	}
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	keyMode := func(mode fs.FileMode, want string) situation {
		return situation{
			hcl:    pemFiles,
			files:  ca.Files(ca),
			adjust: func(f *agent.Facts) { f.TLS[0].KeyMode = mode },
			want:   want,
		}
	}

	judgeSituations(t, map[string]situation{
		"a check without its service": {hcl: loneCheck, want: "fail config-invalid", says: saying(`"web"`)},
		"the service has another ID":  {hcl: loneCheck + `service { name = "web", id = "web-1" }`, want: "fail config-invalid"},
		"it is in another file":       {hcl: loneCheck, json: `{"Services": [{"Name": "web"}]}`},
		"it was registered over HTTP": {hcl: loneCheck, files: files{"/data/services/x": `{"Service": {"ID": "web"}}`}},
		"it is a sidecar": {
			hcl: `service { name = "web", connect { sidecar_service {} } }, checks = [{ service_id = "web-sidecar-proxy" }]`,
		},
		"no syslog, in a dry run": {
			adjust: func(f *agent.Facts) {
				f.LacksSyslog = true
				f.Request.DryRun = true
			},
			want: "fail config-invalid",
		},
		"snapshots are gone": {
			adjust: func(f *agent.Facts) { f.Disk.V.LogGap = raftlog.Gap{First: 1, Last: 9} },
			want:   "fail raft-snapshot-missing",
		},
		"an odd extension, 1.14": oddExtension(14, "warn config-skipped"),
		"an odd extension, 1.15": oddExtension(15, "fail config-skipped"),

		"scripts for anybody":   {args: scripts, want: "warn scripts-open"},
		"scripts on loopback":   {args: "-enable-script-checks"},
		"scripts behind ACLs":   {args: scripts, hcl: `acl { enabled = true, default_policy = "deny", tokens { agent = "x" } }`},
		"scripts, local writes": {args: scripts, hcl: `http_config { allow_write_http_from = ["127.0.0.0/8"] }`},
		"a key for anybody":     keyMode(0o666, "warn tls-key-exposed"),
		"a key in a Secret":     keyMode(0o644, ""),
	})
}

func TestAClientOfAnotherPoolIsNotCompared(t *testing.T) {
	holder := member("other", 2, "id", someID)
	peers := surveyed(pool(holder))
	peers.Survey.Holder = &agent.ProbedMember{Member: holder, Presence: gossip.Present}
	client := func(setting, want string, says ...string) situation {
		return situation{hcl: fmt.Sprintf("node_id = %q, %s", someID, setting), peers: peers, want: want, says: says}
	}

	judgeSituations(t, map[string]situation{
		"a partition": client(`partition = "team"`, "", "not compared with the default pool"),
		"a segment":   client(`segment = "dmz"`, "", "pool of dmz"),
		"neither":     client(`partition = "default"`, "fail id-taken"),
	})
}

func TestWhatWasNotExaminedCountsAsUnchecked(t *testing.T) {
	hidden := situation{adjust: func(f *agent.Facts) {
		f.Request.DryRun = true
		f.Disk.Err = &machine.Unknown{Why: "was not looked at"}
	}}
	report := finding.NewReport(hidden.findings(t), finding.Standard{FailUnchecked: true})
	text := asText(report.Findings)
	for _, check := range []string{"data-dir", "address", "cluster"} {
		if !strings.Contains(text, "FAIL "+check) {
			t.Errorf("%s passes:\n%s", check, text)
		}
	}
}

func TestHintForAnUnexpandedKeyFitsWhatStartsTheAgent(t *testing.T) {
	for _, underSystemd := range []bool{false, true} {
		unexpanded := situation{args: "-encrypt=$(KEY)", adjust: func(f *agent.Facts) { f.UnderSystemd = underSystemd }}
		text := asText(unexpanded.findings(t))
		if strings.Contains(text, "systemd expands") != underSystemd || strings.Contains(text, "Kubernetes") == underSystemd {
			t.Errorf("under systemd: %v\n%s", underSystemd, text)
		}
	}
}

func TestHintsUnderSystemdLeaveKubernetesOut(t *testing.T) {
	for _, underSystemd := range []bool{false, true} {
		closed := situation{adjust: func(f *agent.Facts) {
			f.UnderSystemd = underSystemd
			f.Disk.V.Blocked = &agent.Blocked{Path: "/data", Info: f.Disk.V.Info, Err: fs.ErrPermission}
		}}
		text := asText(closed.findings(t))
		if !strings.Contains(text, "chown") || strings.Contains(text, "Kubernetes") == underSystemd {
			t.Errorf("under systemd: %v\n%s", underSystemd, text)
		}
	}
}
