package checks_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

func admission(answer consulapi.Admission) *agent.Fact[consulapi.Admission] {
	return &agent.Fact[consulapi.Admission]{V: answer}
}

func TestWhatTheAgentsTokenAllows(t *testing.T) {
	const (
		configured = `acl { enabled = true, tokens { agent = "hunter2" } }` + "\n"
		none       = `acl { enabled = true, default_policy = "deny" }`
		recovery   = `acl { enabled = true, tokens { agent = "hunter2", agent_recovery = "hunter2" } }`
	)
	judgeSituations(t, map[string]situation{
		"enough": {args: "-node=web", hcl: configured, token: admission(consulapi.MayRegister), says: saying("node:write for web")},
		"too little": {
			hcl:   configured,
			token: admission(consulapi.MayNotRegister),
			want:  "warn acl-token-denied",
			says:  saying("agent token lacks node:write", "a.hcl"),
		},
		"too little for auto_encrypt": {
			args:  "-retry-join=consul",
			hcl:   configured + "auto_encrypt { tls = true }",
			token: admission(consulapi.MayNotRegister),
			want:  "warn auto-encrypt-refused",
		},
		"a server's is also its recovery token": {
			args: "-server -bootstrap",
			hcl:  recovery,
			want: "warn acl-token-denied",
			says: saying("agent token is also the recovery token"),
		},
		"an old server goes by its policies": {
			args:   "-server -bootstrap",
			hcl:    recovery,
			adjust: onConsul(7),
			says:   saying("uses its configured agent token"),
		},
		"a client's is judged by the servers": {
			hcl:   recovery,
			token: admission(consulapi.MayRegister),
			says:  saying("allows the agent token"),
		},
		"none, and nobody to ask":         {hcl: none, want: "warn acl-token-missing"},
		"none, as the servers confirm":    {hcl: none, token: admission(consulapi.TokenNeeded), want: "warn acl-token-missing"},
		"none, and only the servers deny": {token: admission(consulapi.TokenNeeded), want: "warn acl-token-missing"},
		"none, and none is needed":        {hcl: none, token: admission(consulapi.MayRegister), says: saying("without a token")},
	})
}

func TestWhatOtherTokensAllow(t *testing.T) {
	const secondary = `server = true, datacenter = "dc2", primary_datacenter = "dc1"` + "\n"
	denyAll := func(use agent.TokenUse) ([]consulapi.Permission, error) { return use.Needs, nil }
	answer := func(err error) func(agent.TokenUse) ([]consulapi.Permission, error) {
		return func(agent.TokenUse) ([]consulapi.Permission, error) { return nil, err }
	}

	judgeSituations(t, map[string]situation{
		"a service's own": {
			hcl:    `service { name = "web", token = "hunter2" }`,
			denied: denyAll,
			want:   "warn acl-token-denied",
			says:   saying("service token lacks service:write for web"),
		},
		"services fall back on the default token": {
			json:   `{"services": [{"name": "a"}, {"name": "b"}], "acl": {"tokens": {"agent": "x", "default": "hunter2"}}}`,
			denied: denyAll,
			want:   "warn acl-token-denied",
			says:   saying("default token lacks service:write for a and 1 more"),
		},
		"and never on the agent token": {
			hcl:    `service { name = "web" }, acl { tokens { agent = "hunter2" } }`,
			denied: denyAll,
			want:   "warn acl-token-missing",
		},
		"an unknown default token": {
			hcl:    `acl { tokens { agent = "hunter2-a", default = "hunter2-b" } }`,
			denied: answer(consulapi.ErrTokenUnknown),
			want:   "warn acl-token-unknown",
		},
		"no replication token": {
			hcl:    secondary + `acl { enabled = true }`,
			denied: denyAll,
			want:   "warn acl-token-missing",
			says:   saying("acl:read"),
		},
		"one that cannot replicate tokens": {
			hcl:    secondary + `acl { enabled = true, enable_token_replication = true, tokens { replication = "hunter2" } }`,
			denied: denyAll,
			want:   "warn acl-token-denied",
			says:   saying("replication token lacks acl:write"),
		},
		"a rate limit": {
			hcl:    `service { name = "web", token = "hunter2" }`,
			denied: answer(errors.New("rate limit exceeded")),
			says:   saying("could not check the service token: rate limit"),
		},
	})
}

func TestTheJWTOfAutoConfig(t *testing.T) {
	const (
		fromFile = `auto_config { enabled = true, intro_token_file = "jwt", server_addresses = ["10.0.0.2"] }`
		invalid  = "warn intro-token-invalid"
	)
	expiringIn := func(left time.Duration) string {
		claims := fmt.Appendf(nil, `{"exp": %d}`, time.Now().Add(left).Unix())
		return "e30." + base64.RawURLEncoding.EncodeToString(claims) + ".hunter2\n"
	}

	judgeSituations(t, map[string]situation{
		"fresh": {
			hcl:   fromFile,
			files: files{"jwt": expiringIn(time.Hour)},
			says:  saying("could not check whether the servers accept", "server_addresses"),
		},
		"expired": {hcl: fromFile, files: files{"jwt": expiringIn(-time.Hour)}, want: invalid, says: saying("expired on")},

		"empty":   {hcl: fromFile, files: files{"jwt": ""}, want: invalid, says: saying("empty")},
		"missing": {hcl: fromFile, want: invalid},
		"no JWT":  {hcl: fromFile, files: files{"jwt": "hunter2"}, want: invalid, says: saying("not a JWT")},

		"the variable wins":         {hcl: fromFile, env: files{"CONSUL_INTRO_TOKEN": expiringIn(time.Hour)}},
		"it has served its purpose": {hcl: fromFile, files: files{"jwt": "", "/data/auto-config.json": "{}"}},
	})
}
