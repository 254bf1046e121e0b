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
	const key = "q+3Jm/8Zp" + mark + "Yc2Xw9Rk4HdGf7aUe1oIi5MNBQ="
	const token = "6f1c2a9e-3b7d-4e58-9a10-" + mark + "0812"
	return map[string]string{
		"key":      key,
		"token":    token,
		"PEM":      "-----BEGIN EC PRIVATE KEY-----\nMHcCAQEEIB" + mark + "\n-----END EC PRIVATE KEY-----\n",
		"document": `{"acl": {"tokens": {"agent": "` + mark + `"}}}`,
		"command":  "consul agent -encrypt " + key,
		"cloud":    "provider:aws region:x secret_access_key:" + mark,
	}
}

// namesIn returns the first group of each match of pattern in what a command prints.
func namesIn(t *testing.T, pattern string, command ...string) []string {
	t.Helper()
	help, _ := rig.Command(command...).CombinedOutput()
	var names []string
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
	flags := namesIn(t, `(?m)^ +--([a-z-]+)`, tools.ConsulInit, command, "--help")
	return slices.DeleteFunc(flags, func(flag string) bool { return flag == "help" })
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

var agentCommand = []string{"--", "consul", "agent", "-data-dir=data", "-bind=127.0.0.1"}

// checkWith is a run of check that says all it can, of an agent with one more flag.
func checkWith(flag string) []string {
	check := []string{"check", "--offline", "--format=json", "--log-level=trace"}
	return slices.Concat(check, agentCommand, []string{flag})
}

func placesFor(t *testing.T, value string) []place {
	t.Helper()
	return slices.Concat(inOwnArguments(t, value), inVariables(value), inAgentFlags(t, value), inConfig(value))
}

func inOwnArguments(t *testing.T, value string) []place {
	t.Helper()
	places := []place{
		{args: []string{value}},
		{args: []string{"entrypoint", value}},
		{args: []string{"run", "--", value}},
		{args: []string{"watch", "--listen=" + value}},
	}
	for _, command := range []string{"check", "lint", "doctor", "probe"} {
		places = append(places, place{args: []string{command, value}})
		for _, flag := range ownFlags(t, command) {
			args := []string{command, "--" + flag + "=" + value}
			if command == "check" {
				args = append(args, agentCommand...)
			}
			places = append(places, place{args: args})
		}
	}
	return places
}

func inVariables(value string) []place {
	var places []place
	for _, setting := range agent.Settings() {
		places = append(places, place{
			args: append([]string{"prepare"}, agentCommand...),
			env:  []string{"CONSUL_INIT_TIMEOUT=1ms", agent.VariablePrefix + setting + "=" + value},
		})
	}

	const ofTheClient = "HTTP_TOKEN HTTP_TOKEN_FILE HTTP_AUTH CACERT CAPATH CLIENT_CERT CLIENT_KEY TLS_SERVER_NAME HTTP_SSL"
	for name := range strings.FieldsSeq(ofTheClient) {
		places = append(places, place{args: []string{"probe"}, env: []string{"CONSUL_" + name + "=" + value}})
	}

	const ofTheImage = "BIND CLIENT BIND_INTERFACE LOCAL_CONFIG UID"
	for name := range strings.FieldsSeq(ofTheImage) {
		places = append(places, place{
			args: []string{"entrypoint", "agent", "-config-file=gone"},
			env:  []string{"CONSUL_DATA_DIR=data", "CONSUL_CONFIG_DIR=.", "CONSUL_" + name + "=" + value},
		})
	}
	return places
}

func inAgentFlags(t *testing.T, value string) []place {
	t.Helper()
	var places []place
	for _, flag := range namesIn(t, `(?m)^  -([a-z-]+)=`, tools.Consul, "agent", "-help") {
		if flag == "node-id" {
			continue // a node ID has the form of a token, and is public
		}
		places = append(places, place{args: checkWith("-" + flag + "=" + value)})
	}
	return places
}

func inConfig(value string) []place {
	const keys = `node_name datacenter data_dir encrypt bind_addr advertise_addr client_addr retry_join retry_interval
		log_file pid_file log_level ca_file ca_path cert_file key_file acl_token acl_agent_token server bootstrap_expect
		ports unknown_key`
	text, _ := json.Marshal(value) // a string always marshals
	var places []place
	for key := range strings.FieldsSeq(keys) {
		places = append(places, place{
			args:   checkWith("-config-file=config.json"),
			config: map[string]json.RawMessage{key: text},
		})
	}
	return places
}

func TestMarkedSecretShowsNowhere(t *testing.T) {
	for form, value := range markedSecrets() {
		t.Run(form, func(t *testing.T) {
			t.Parallel()
			for _, p := range placesFor(t, value) {
				cmd := rig.Command(append([]string{tools.ConsulInit}, p.args...)...)
				cmd.Dir = t.TempDir()
				cmd.Env = slices.Concat(cmd.Env, []string{"PATH=/nowhere"}, p.env)
				config, _ := json.Marshal(p.config)
				if err := os.WriteFile(filepath.Join(cmd.Dir, "config.json"), config, 0o600); err != nil {
					t.Fatal(err)
				}
				out, _ := cmd.CombinedOutput() // most of these commands fail, and none may show the secret
				if strings.Contains(string(out), mark) {
					line := regexp.MustCompile(".*" + mark + ".*").Find(out)
					t.Errorf("%q %q %s shows it:\n%s", p.env, p.args, config, line)
				}
			}
		})
	}
}
