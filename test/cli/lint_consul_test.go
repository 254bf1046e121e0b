//go:build linux

package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/test/rig"
)

// lintService lints one Compose service of the real Consul's version, and returns the codes of its failures.
func lintService(t *testing.T, settings string, args ...string) (codes []finding.Code, text string) {
	t.Helper()
	dir := t.TempDir()
	project := fmt.Sprintf("services:\n  a: {image: 'hashicorp/consul:%s', %s}\n", tools.ConsulVersion(), settings)
	if err := os.WriteFile(filepath.Join(dir, "compose.yaml"), []byte(project), 0o600); err != nil {
		t.Fatal(err)
	}
	report := lint(t, dir, append(args, "compose.yaml")...)
	for _, f := range report.Findings {
		if f.Status == finding.StatusFail {
			codes = append(codes, f.Code)
		}
	}
	return codes, report.text
}

func TestLintFailsWhatEndsTheRealConsul(t *testing.T) {
	network, err := rig.NewNet(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer network.Close()
	host, err := network.AddHost("two-networks")
	if err == nil {
		err = host.AddAddress("10.99.0.5/24")
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		flags, lastWords string
		code             finding.Code
	}{
		{"", "Multiple private IPv4", finding.AddressInvalid},
		{"-bind=127.0.0.1 -log-level=verbose", "nvalid log level", finding.ConfigInvalid},
		{"-bind=127.0.0.1 -dc=east", "not defined: -dc", finding.UnknownSetting},
		{"-bind=127.0.0.1 -hcl=ports{rpc=8400}", "ports.rpc", finding.UnknownSetting},
		{"-dev -bind=dev-host", "bind_addr", finding.AddressInvalid},
	} {
		agent, err := host.Start(rig.Command(append([]string{tools.Consul, "agent", "-data-dir=" + t.TempDir()}, strings.Fields(c.flags)...)...))
		if err != nil {
			t.Fatal(err)
		}
		select {
		case <-agent.Done():
		case <-time.After(time.Minute):
		}
		if agent.Running() || !agent.Logged(c.lastWords) {
			t.Fatalf("%q must end Consul:\n%s", c.flags, agent.Output())
		}
		if codes, text := lintService(t, "networks: [one, two], command: 'agent "+c.flags+"'"); !slices.Equal(codes, []finding.Code{c.code}) {
			t.Errorf("%q: want %s:\n%s", c.flags, c.code, text)
		}
	}
}

func TestLintAsksTheConsulThatItIsGiven(t *testing.T) {
	rejects := []finding.Code{finding.ConsulRejects}
	for settings, want := range map[string][]finding.Code{
		`command: "agent -bind=${UNKNOWN} -client={{GetPrivateIP}} -encrypt=${KEY} -retry-join=${SEED}"`: nil,
		`command: agent -newfangled=hunter2`:                                 rejects,
		`command: agent, environment: {CONSUL_LOCAL_CONFIG: '{"novel": 1}'}`: rejects,
		`command: [agent, '-hcl=performance { raft_multiplier = 99 }']`:      rejects,
		// Consul would fetch this URL, and fail.
		`command: [agent, -server, '-hcl=auto_config { authorization { enabled = true static { oidc_discovery_url = "http://127.0.0.1:1" } } }']`: nil,
	} {
		if codes, text := lintService(t, settings); codes != nil {
			t.Errorf("%s must pass without --consul:\n%s", settings, text)
		}
		codes, text := lintService(t, settings, "--consul", tools.Consul)
		if !slices.Equal(codes, want) || strings.Contains(text, "hunter2") || want == nil && !strings.Contains(text, "consul validate accepts") {
			t.Errorf("%s: want %v:\n%s", settings, want, text)
		}
	}
}

func TestLintRefusesWhatWouldFillMemory(t *testing.T) {
	// Each variable is a copy of 128 KB, and together they are 2.4 GiB.
	pod := "kind: Pod\nspec:\n  containers:\n  - image: consul\n    env:\n    - {name: A, value: " + strings.Repeat("x", 128_000) + "}\n"
	var env strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&env, "    - {name: B%d, value: x$(A)}\n", i)
	}
	cmd := rig.Command(tools.ConsulInit, "lint", "-")
	cmd.Stdin = strings.NewReader(pod + env.String())
	out, _ := cmd.Output()
	if peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10; peak > 1<<30 || !strings.Contains(string(out), "input-too-large") {
		t.Errorf("it took %d MiB:\n%.1000s", peak>>20, out)
	}
}
