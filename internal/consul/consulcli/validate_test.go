//go:build unix

package consulcli

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/host/machine"
)

// validation is what Validate returned.
type validation struct {
	Refusal string
	Err     error
}

func (v validation) Known() bool { return v.Err == nil }

// validateWithScript validates args with a script in Consul's place. It also returns what the script wrote to $0.log.
func validateWithScript(ctx context.Context, t *testing.T, name, script string, args ...string) (validation, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o755); err != nil {
		t.Fatal(err)
	}
	command := Command{Head: []string{"env", path, "agent"}, Args: args}
	refusal, err := Validate(ctx, command, agentconfig.Load(machine.Local(), args, nil))
	log, _ := os.ReadFile(path + ".log")
	return validation{Refusal: refusal, Err: err}, string(log)
}

func TestSecretsGoThroughPipesOnly(t *testing.T) {
	const script = `echo "$@" >"$0.log"; echo "Config validation failed: /dev/fd/4: $(cat /dev/fd/3 /dev/fd/4)"; exit 1`
	result, arguments := validateWithScript(t.Context(), t, "consul", script,
		"-encrypt=hunter2", "-node=a", `-hcl=acl { tokens { agent = "hunter3" } }`)
	if strings.TrimSpace(arguments) != "validate -config-format=json -- /dev/fd/3 /dev/fd/4" {
		t.Errorf("the arguments are %q", arguments)
	}
	if !strings.HasPrefix(result.Refusal, `-hcl: {"encrypt":"<redacted>","node_name":"a"}`) || strings.Contains(result.Refusal, "hunter") {
		t.Errorf("the result is %+v", result)
	}
}

func TestAnyOtherAnswerIsUnknown(t *testing.T) {
	for name, script := range map[string]string{
		"crashes":      "kill -SEGV $$",
		"fails":        "echo panic; exit 2",
		"says nothing": "exit 0",
		"floods":       "head -c 5000000 /dev/zero",
		"hangs":        "sleep 600 & wait",
	} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		if result, _ := validateWithScript(ctx, t, "consul", script, "-node="+strings.Repeat("a", 1<<17)); result.Known() {
			t.Errorf("a binary that %s gives %+v", name, result)
		}
		cancel()
	}
}

func TestOnlyConsulIsRun(t *testing.T) {
	const script = `echo ran >"$0.log"; echo "Configuration is valid!"`
	for name, want := range map[string]bool{
		"consul":         true,
		"consul-1.14.11": true,
		"consul-init":    false,
		"start.sh":       false,
		"consul-wrapper": false,
	} {
		if result, log := validateWithScript(t.Context(), t, name, script); result.Known() != want || (log != "") != want {
			t.Errorf("%s gives %+v, and logs %q", name, result, log)
		}
	}
}

func TestAPipeIsLeftForTheAgent(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	defer writer.Close()
	pipeFlag := "-config-file=" + pipePath(int(reader.Fd())-3)
	result, log := validateWithScript(t.Context(), t, "consul", `echo ran >"$0.log"`, pipeFlag)
	if result.Known() || log != "" {
		t.Errorf("it gives %+v, and logs %q", result, log)
	}
}
