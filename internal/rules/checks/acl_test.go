package checks_test

import (
	"errors"
	"testing"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

func TestAgentToken(t *testing.T) {
	const (
		configured = `acl { enabled = true, tokens { agent = "hunter2-a" } }`
		persists   = `{"acl": {"enable_token_persistence": true}}`
		unknown    = "warn acl-token-unknown"
	)
	stored := func(content string) files { return files{"/data/acl-tokens.json": content} }
	serversSay := func(answer consulapi.Admission, err error) *agent.Fact[consulapi.Admission] {
		return &agent.Fact[consulapi.Admission]{V: answer, Err: err}
	}

	judgeSituations(t, map[string]situation{
		"off":          {says: saying("ACLs are off")},
		"no token yet": {hcl: `acl_datacenter = "dc1"`, says: saying("anonymous")},
		"known": {
			hcl:   configured,
			token: serversSay(consulapi.Admitted, nil),
			says:  saying("knows the token"),
		},
		"no answer": {
			hcl:   configured,
			token: serversSay(0, errors.New("no leader")),
			says:  saying("could not check the token"),
		},
		"unknown": {
			hcl:   configured,
			token: serversSay(consulapi.TokenUnknown, nil),
			want:  unknown,
			says:  saying("agent token", "from a.hcl"),
		},
		"the later old key": {
			hcl:   configured,
			json:  `{"acl_agent_token": "hunter2-b"}`,
			token: serversSay(consulapi.TokenUnknown, nil),
			want:  unknown,
			says:  saying("from b.json"),
		},
		"the default token": {
			hcl:   `acl_token = "hunter2"`,
			token: serversSay(consulapi.TokenUnknown, nil),
			want:  unknown,
			says:  saying("default token"),
		},
		"persisted wins": {
			hcl:   configured,
			json:  persists,
			files: stored(`{"agent": "hunter2-c"}`),
			token: serversSay(consulapi.TokenUnknown, nil),
			want:  unknown,
			says:  saying("acl-tokens.json", "set-agent-token"),
		},
		"but not as default": {
			hcl:   configured,
			json:  persists,
			files: stored(`{"default": "hunter2-c"}`),
			says:  saying("configured agent token"),
		},
		"nor when not asked to": {
			hcl:   configured,
			files: stored(`{"agent": "hunter2-c"}`),
			says:  saying("configured agent token"),
		},
		"a damaged file": {
			hcl:   configured,
			json:  persists,
			files: stored(`{"agent": "hunter2`),
			want:  "warn acl-token-file",
		},
	})
}
