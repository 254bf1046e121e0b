package checks_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulcli"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

func onConsul(minor int) func(*agent.Facts) {
	return func(f *agent.Facts) { f.Consul.Version = consulcli.Version{Major: 1, Minor: minor} }
}

func TestListenersOnOnePort(t *testing.T) {
	const inUse = "fail port-in-use"

	judgeSituations(t, map[string]situation{
		"two settings": {
			args: "-http-port=9000",
			hcl:  "ports { grpc = 9000 }",
			want: inUse,
			says: saying("ports.http (-http-port)", "ports.grpc (a.hcl)"),
		},
		"under a wildcard": {
			args: "-client=0.0.0.0 -http-port=8301",
			want: inUse,
			says: saying("ports.serf_lan (the default)"),
		},
		"on different addresses": {args: "-http-port=8301"},
		"a server's 8503": {
			args: "-server -http-port=8503",
			want: inUse,
			says: saying("ports.grpc_tls (the default)"),
		},
		"a client has none":   {args: "-http-port=8503"},
		"turned off":          {args: "-server -http-port=8503 -grpc-tls-port=-1"},
		"gRPC there, on 1.13": {args: "-server -grpc-port=8503", adjust: onConsul(13)},
		"gRPC there, on 1.14": {
			args:   "-server -grpc-port=8503",
			adjust: onConsul(14),
			want:   inUse,
		},
		"gRPC there, on any": {args: "-server -grpc-port=8503", want: "warn port-in-use"},
	})
}

func TestSettingsThatEndConsulLater(t *testing.T) {
	const autoEncrypt = `ca_file = "/secret/ca.pem", auto_encrypt { tls = true }`

	judgeSituations(t, map[string]situation{
		"a level in capitals": {args: "-log-level=WARN"},
		"a policy in capitals": {
			hcl:  `acl { enabled = true, default_policy = "Deny" }`,
			want: "fail config-invalid",
		},
		"a watch's args": {hcl: `watches = [{ type = "checks", args = ["true"] }]`},
		"a sidecar's script": {
			hcl:  `services = [{ connect { sidecar_service { checks = [{ args = ["true"] }] } } }]`,
			want: "fail config-invalid",
		},
		"no syslog": {
			args:   "-syslog",
			adjust: func(f *agent.Facts) { f.LacksSyslog = true },
			want:   "warn config-invalid",
		},
		"auto_encrypt, IPv6": {
			hcl:  autoEncrypt,
			args: "-retry-join=[fd00::1]:8301 -retry-join=fd00::2",
			want: "warn peer-invalid",
			says: saying("IPv6"),
		},
		"auto_encrypt, a name": {hcl: autoEncrypt, args: "-retry-join=fd00::2 -retry-join=consul"},
		"auto_encrypt, nothing": {
			hcl:  autoEncrypt,
			want: "warn peer-invalid",
			says: saying("there are none"),
		},
	})
}

func TestFilesThatConsulWrites(t *testing.T) {
	const tooOld = "warn server-too-old"
	metadata := func(content string) map[string]string {
		return map[string]string{"/data/server_metadata.json": content}
	}
	daysAgo := func(days int) map[string]string {
		return metadata(fmt.Sprintf(`{"last_seen_unix": %d}`, time.Now().AddDate(0, 0, -days).Unix()))
	}

	judgeSituations(t, map[string]situation{
		"a log with no directory": {
			args: "-log-file=/logs/",
			want: "fail file-unwritable",
			says: saying("log_file", "/logs"),
		},
		"on an old Consul": {
			args:   "-log-file=/logs/",
			adjust: onConsul(7),
			want:   "warn file-unwritable",
		},
		"a log in a new data dir": {args: "-data-dir=/new/data -log-file=/new/consul.log"},
		"a PID file": {
			hcl:  `pid_file = "/run/consul/pid"`,
			want: "fail file-unwritable",
			says: saying("pid_file"),
		},

		"seen six days ago": {args: "-server", files: daysAgo(6)},
		"seen eight days ago": {
			args:  "-server",
			files: daysAgo(8),
			want:  tooOld,
			says:  saying("keep the data", "server_rejoin_age_max = "),
		},
		"a raised limit": {
			args:  "-server",
			files: daysAgo(8),
			hcl:   `server_rejoin_age_max = "216h"`,
		},
		"an empty record": {
			args:  "-server",
			files: metadata(""),
			want:  tooOld,
			says:  saying("empty", "keep the data"),
		},
		"a client ignores it": {files: metadata("")},

		"config in the data dir": {
			args: "-config-dir=/data/",
			want: "warn data-dir-is-config-dir",
			says: saying("server_metadata.json"),
		},
	})
}
