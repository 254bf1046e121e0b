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

type answer struct {
	V   string
	Err error
}

func (a answer) Known() bool { return a.Err == nil }

// askStandIn validates args with a script in Consul's place. It returns what the script wrote to $0.log.
func askStandIn(ctx context.Context, t *testing.T, name, script string, args ...string) (verdict answer, log string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o755); err != nil {
		t.Fatal(err)
	}
	verdict.V, verdict.Err = Validate(ctx, Command{Head: []string{"env", path, "agent"}, Args: args}, agentconfig.Load(machine.Local(), args, nil))
	written, _ := os.ReadFile(path + ".log")
	return verdict, string(written)
}

func TestSecretsGoThroughPipesOnly(t *testing.T) {
	const script = `echo "$@" >"$0.log"; echo "Config validation failed: /dev/fd/4: $(cat /dev/fd/3 /dev/fd/4)"; exit 1`
	verdict, arguments := askStandIn(t.Context(), t, "consul", script, "-encrypt=hunter2", "-node=a", `-hcl=acl { tokens { agent = "hunter3" } }`)
	if strings.TrimSpace(arguments) != "validate -config-format=json -- /dev/fd/3 /dev/fd/4" {
		t.Errorf("the arguments are %q", arguments)
	}
	if !strings.HasPrefix(verdict.V, `-hcl: {"encrypt":"<redacted>","node_name":"a"}`) || strings.Contains(verdict.V, "hunter") {
		t.Errorf("the verdict is %+v", verdict)
	}
}

func TestAnyOtherAnswerIsUnknown(t *testing.T) {
	for name, script := range map[string]string{
		"crashes": "kill -SEGV $$", "fails": "echo panic; exit 2", "says nothing": "exit 0", "floods": "head -c 5000000 /dev/zero", "hangs": "sleep 600 & wait",
	} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		if verdict, _ := askStandIn(ctx, t, "consul", script, "-node="+strings.Repeat("a", 1<<17)); verdict.Known() {
			t.Errorf("a binary that %s gives %+v", name, verdict)
		}
		cancel()
	}
}

func TestOnlyConsulIsRun(t *testing.T) {
	const script = `echo ran >"$0.log"; echo "Configuration is valid!"`
	for name, want := range map[string]bool{"consul": true, "consul-1.14.11": true, "consul-init": false, "start.sh": false, "consul-wrapper": false} {
		if verdict, log := askStandIn(t.Context(), t, name, script); verdict.Known() != want || (log != "") != want {
			t.Errorf("%s gives %+v, and logs %q", name, verdict, log)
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
	if verdict, log := askStandIn(t.Context(), t, "consul", `echo ran >"$0.log"`, "-config-file="+pipePath(int(reader.Fd())-3)); verdict.Known() || log != "" {
		t.Errorf("it gives %+v, and logs %q", verdict, log)
	}
}
