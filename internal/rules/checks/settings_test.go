package checks_test

import "testing"

func TestMisspeltSettings(t *testing.T) {
	const unknown = "warn unknown-setting"

	judgeSituations(t, map[string]situation{
		"swapped letters": {
			args: "-retry-jion=x",
			want: unknown,
			says: saying("-retry-jion", "mean -retry-join?"),
		},
		"underscore in a flag": {
			args: "-retry_join=x",
			want: unknown,
			says: saying("mean -retry-join?"),
		},
		"key for its flag":  {args: "-node-name=x", want: unknown, says: saying("mean -node?")},
		"capital in a flag": {args: "-Server", want: unknown, says: saying("mean -server?")},
		"secret after the slip": {
			args: "-encrypr=hunter2",
			want: unknown,
			says: saying("mean -encrypt?"),
		},
		"in JSON": {
			json: `{"retry_joni": ["x"]}`,
			want: unknown,
			says: saying("retry_joni", "mean retry_join?", "b.json"),
		},
		"dash in a key": {
			json: `{"retry-join": ["x"]}`,
			want: unknown,
			says: saying("mean retry_join?"),
		},
		"flag for its key": {
			hcl:  `advertise = "10.0.0.1"`,
			want: unknown,
			says: saying("mean advertise_addr?"),
		},
		"in a block": {
			hcl:  `acl { tokens { agnet = "hunter2" } }`,
			want: unknown,
			says: saying("mean acl.tokens.agent?"),
		},
		"two slips, long word": {
			hcl:  `boostrap_expct = 3`,
			want: unknown,
			says: saying("mean bootstrap_expect?"),
		},
		"capitals in a key": {json: `{"Log_Level": "info"}`},
		"a newer Consul's": {
			args: "-future-flag=1",
			hcl:  `raft_logstore { backend = "wal" }, future_key = 1, ports { quic = 1 }`,
		},
		"free keys": {hcl: `node_meta { sever = "x" }`},
	})
}

func TestUnexpandedVariables(t *testing.T) {
	const warn = "warn unexpanded-variable"
	const fail = "fail unexpanded-variable"

	judgeSituations(t, map[string]situation{
		"Kubernetes' form": {
			args: "-node=$(NODE_NAME)",
			want: warn,
			says: saying("-node holds $(NODE_NAME)"),
		},
		"a shell's form": {args: "-node=web-${INDEX}", want: warn, says: saying("${INDEX}")},
		"bare":           {args: "-node=$HOSTNAME", want: warn, says: saying("$HOSTNAME")},
		"a command": {
			hcl:  `node_name = "$(hostname -s)"`,
			want: warn,
			says: saying("$(hostname…)", "a.hcl"),
		},
		"a secret default": {
			json: `{"acl": {"tokens": {"agent": "${TOKEN:-hunter2}"}}}`,
			want: warn,
			says: saying("acl.tokens.agent holds ${TOKEN…}"),
		},
		"a setting we ignore": {
			json: `{"services": [{"name": "a", "address": "${POD_IP}"}]}`,
			want: warn,
			says: saying("services.address"),
		},
		"a join entry": {args: "-retry-join=$(SEED)", want: warn, says: saying("$(SEED)")},
		"an address": {
			args: "-advertise=$(POD_IP)",
			want: fail,
			says: saying("address: ", "$(POD_IP)"),
		},
		"the datacenter": {args: "-datacenter=${DC}", want: fail, says: saying("${DC}")},
		"a number": {
			args: "-server -bootstrap-expect=$(REPLICAS)",
			want: fail,
			says: saying("$(REPLICAS)"),
		},
		"a number in a file": {
			json: `{"ports": {"http": "${PORT}"}}`,
			want: fail,
			says: saying("${PORT}"),
		},
		"a number we ignore": {
			args: "-retry-max-wan=$(TRIES)",
			want: fail,
			says: saying("$(TRIES)"),
		},
		"the log level": {args: "-log-level=$(LEVEL)", want: fail, says: saying("$(LEVEL)")},
		"the node ID":   {args: "-node-id=$(UID)", want: fail, says: saying("$(UID)")},
		"the key": {
			args: "-encrypt=$(KEY)",
			want: fail,
			says: saying("gossip-key: ", "not expanded"),
		},
		"a config directory": {args: "-config-dir=$(DIR)", want: fail, says: saying("$(DIR)")},
		"overridden":         {args: "-node=a", hcl: `node_name = "${NAME}"`},
		"for a script": {
			args: "-enable-local-script-checks",
			json: `{"check": {"name": "a", "args": ["sh", "-c", "test -d ${HOME}"]}}`,
		},
		"a dollar in a password": {
			json: `{"retry_join": ["provider=none password=x$HUNTER2"], "acl": {"tokens": {"agent": "a-$HUNTER2"}}}`,
		},
		"a price": {args: "-node-meta=cost:$5"},
	})
}
