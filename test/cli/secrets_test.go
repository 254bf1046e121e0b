//go:build linux

package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/test/rig"
)

// Each form of secret holds the mark.
const mark = "c4d5e6f7"

func markedSecrets() map[string]string {
	const key, token = "q+3Jm/8Zp" + mark + "Yc2Xw9Rk4HdGf7aUe1oIi5MNBQ=", "6f1c2a9e-3b7d-4e58-9a10-" + mark + "0812"
	return map[string]string{
		"key":      key,
		"token":    token,
		"PEM":      "-----BEGIN EC PRIVATE KEY-----\nMHcCAQEEIB" + mark + "\n-----END EC PRIVATE KEY-----\n",
		"document": `{"acl": {"tokens": {"agent": "` + mark + `"}}}`,
		"command":  "consul agent -encrypt " + key,
		"cloud":    "provider:aws region:x secret_access_key:" + mark,
	}
}

func namesIn(t *testing.T, pattern string, command ...string) (names []string) {
	t.Helper()
	help, _ := rig.Command(command...).CombinedOutput()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(help), -1) {
		names = append(names, match[1])
	}
	if len(names) == 0 {
		t.Fatalf("%q lists no flags:\n%s", command, help)
	}
	return names
}

func ownFlags(t *testing.T, command string) []string {
	t.Helper()
	return slices.DeleteFunc(namesIn(t, `(?m)^ +--([a-z-]+)`, tools.ConsulInit, command, "--help"), func(flag string) bool { return flag == "help" })
}

func variableOf(flag string) string { return strings.ToUpper(strings.ReplaceAll(flag, "-", "_")) }

var commandsWithFlags = strings.Fields("run check lint doctor wait probe leave watch")

func TestEveryFlagHasAKnownVariable(t *testing.T) {
	want := []string{"GOSSIP_KEY"}
	for _, command := range commandsWithFlags {
		for _, flag := range ownFlags(t, command) {
			want = append(want, variableOf(flag))
		}
	}
	slices.Sort(want)
	if got := slices.Sorted(slices.Values(agent.Settings())); !slices.Equal(got, slices.Compact(want)) {
		t.Errorf("agent.Settings() is %v, but the flags give %v", got, want)
	}
}

// place is one way to hand a value over.
type place struct {
	args, env []string
	config    map[string]json.RawMessage
}

func placesFor(t *testing.T, value string) (places []place) {
	t.Helper()
	ofAgent := []string{"--", "consul", "agent", "-data-dir=data", "-bind=127.0.0.1"}
	check := slices.Concat([]string{"check", "--offline", "--format=json", "--log-level=trace"}, ofAgent)
	briefly := []string{"CONSUL_INIT_TIMEOUT=1ms"}
	for _, command := range []string{"check", "lint", "doctor", "probe"} {
		for _, flag := range ownFlags(t, command) {
			var rest []string
			if command == "check" {
				rest = ofAgent
			}
			places = append(places, place{args: slices.Concat([]string{command, "--" + flag + "=" + value}, rest)})
		}
		places = append(places, place{args: []string{command, value}})
	}
	for _, setting := range agent.Settings() {
		places = append(places, place{args: append([]string{"prepare"}, ofAgent...), env: append(briefly, agent.VariablePrefix+setting+"="+value)})
	}
	for name := range strings.FieldsSeq("HTTP_TOKEN HTTP_TOKEN_FILE HTTP_AUTH CACERT CAPATH CLIENT_CERT CLIENT_KEY TLS_SERVER_NAME HTTP_SSL") {
		places = append(places, place{args: []string{"probe"}, env: []string{"CONSUL_" + name + "=" + value}})
	}
	for name := range strings.FieldsSeq("BIND CLIENT BIND_INTERFACE LOCAL_CONFIG UID") {
		places = append(places, place{args: []string{"entrypoint", "agent", "-config-file=gone"}, env: []string{"CONSUL_DATA_DIR=data", "CONSUL_CONFIG_DIR=.", "CONSUL_" + name + "=" + value}})
	}
	places = append(places, place{args: []string{"entrypoint", value}}, place{args: []string{"run", "--", value}}, place{args: []string{value}})
	places = append(places, place{args: []string{"watch", "--listen=" + value}})
	// A node ID has the form of a token, and is public.
	for _, flag := range slices.DeleteFunc(namesIn(t, `(?m)^  -([a-z-]+)=`, tools.Consul, "agent", "-help"), func(flag string) bool { return flag == "node-id" }) {
		places = append(places, place{args: append(slices.Clone(check), "-"+flag+"="+value)})
	}
	text, _ := json.Marshal(value) // a string always marshals
	for key := range strings.FieldsSeq(`node_name datacenter data_dir encrypt bind_addr advertise_addr client_addr retry_join retry_interval log_file
		pid_file log_level ca_file ca_path cert_file key_file acl_token acl_agent_token server bootstrap_expect ports unknown_key`) {
		places = append(places, place{args: append(slices.Clone(check), "-config-file=config.json"), config: map[string]json.RawMessage{key: text}})
	}
	return places
}

func TestMarkedSecretShowsNowhere(t *testing.T) {
	for form, value := range markedSecrets() {
		t.Run(form, func(t *testing.T) {
			t.Parallel()
			for _, p := range placesFor(t, value) {
				cmd := rig.Command(append([]string{tools.ConsulInit}, p.args...)...)
				cmd.Dir, cmd.Env = t.TempDir(), slices.Concat(cmd.Env, []string{"PATH=/nowhere"}, p.env)
				config, _ := json.Marshal(p.config)
				if err := os.WriteFile(filepath.Join(cmd.Dir, "config.json"), config, 0o600); err != nil {
					t.Fatal(err)
				}
				if out, _ := cmd.CombinedOutput(); strings.Contains(string(out), mark) {
					t.Errorf("%q %q %s shows it:\n%s", p.env, p.args, config, regexp.MustCompile(".*"+mark+".*").Find(out))
				}
			}
		})
	}
}
