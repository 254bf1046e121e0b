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
	if err != nil {
		t.Fatal(err)
	}
	if err := host.AddAddress("10.99.0.5/24"); err != nil {
		t.Fatal(err)
	}

	for _, c := range []struct {
		flags, consulSays string
		code              finding.Code
	}{
		{flags: "", consulSays: "Multiple private IPv4", code: finding.AddressInvalid},
		{flags: "-bind=127.0.0.1 -log-level=verbose", consulSays: "nvalid log level", code: finding.ConfigInvalid},
		{flags: "-bind=127.0.0.1 -dc=east", consulSays: "not defined: -dc", code: finding.UnknownSetting},
		{flags: "-bind=127.0.0.1 -hcl=ports{rpc=8400}", consulSays: "ports.rpc", code: finding.UnknownSetting},
		{flags: "-dev -bind=dev-host", consulSays: "bind_addr", code: finding.AddressInvalid},
	} {
		argv := append([]string{tools.Consul, "agent", "-data-dir=" + t.TempDir()}, strings.Fields(c.flags)...)
		agent, err := host.Start(rig.Command(argv...))
		if err != nil {
			t.Fatal(err)
		}
		select {
		case <-agent.Done():
		case <-time.After(time.Minute):
		}
		if agent.Running() || !agent.Logged(c.consulSays) {
			t.Fatalf("%q must end Consul:\n%s", c.flags, agent.Output())
		}

		codes, text := lintService(t, "networks: [one, two], command: 'agent "+c.flags+"'")
		if !slices.Equal(codes, []finding.Code{c.code}) {
			t.Errorf("%q: want %s:\n%s", c.flags, c.code, text)
		}
	}
}

func TestLintAsksTheConsulThatItIsGiven(t *testing.T) {
	rejects := []finding.Code{finding.ConsulRejects}
	// Consul would fetch this URL, and fail.
	const autoConfig = `auto_config { authorization { enabled = true ` +
		`static { oidc_discovery_url = "http://127.0.0.1:1" } } }`
	for settings, want := range map[string][]finding.Code{
		`command: "agent -bind=${UNKNOWN} -client={{GetPrivateIP}} -encrypt=${KEY} -retry-join=${SEED}"`: nil,
		`command: agent -newfangled=hunter2`:                                 rejects,
		`command: agent, environment: {CONSUL_LOCAL_CONFIG: '{"novel": 1}'}`: rejects,
		`command: [agent, '-hcl=performance { raft_multiplier = 99 }']`:      rejects,
		`command: [agent, -server, '-hcl=` + autoConfig + `']`:               nil,
	} {
		if codes, text := lintService(t, settings); codes != nil {
			t.Errorf("%s must pass without --consul:\n%s", settings, text)
		}
		codes, text := lintService(t, settings, "--consul", tools.Consul)
		if !slices.Equal(codes, want) {
			t.Errorf("%s: want %v:\n%s", settings, want, text)
		}
		if strings.Contains(text, "hunter2") {
			t.Errorf("%s: a flag's value is printed:\n%s", settings, text)
		}
		if want == nil && !strings.Contains(text, "consul validate accepts") {
			t.Errorf("%s: Consul was not asked:\n%s", settings, text)
		}
	}
}

func TestLintRefusesWhatWouldFillMemory(t *testing.T) {
	// Each variable is a copy of 128 KB, and together they are 2.4 GiB.
	var pod strings.Builder
	pod.WriteString("kind: Pod\nspec:\n  containers:\n  - image: consul\n    env:\n")
	fmt.Fprintf(&pod, "    - {name: A, value: %s}\n", strings.Repeat("x", 128_000))
	for i := range 20_000 {
		fmt.Fprintf(&pod, "    - {name: B%d, value: x$(A)}\n", i)
	}
	// The race detector would multiply the memory that is measured here.
	cmd := rig.Command(tools.Release, "lint", "-")
	cmd.Stdin = strings.NewReader(pod.String())
	out, _ := cmd.Output()
	peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10
	if peak > 1<<30 || !strings.Contains(string(out), "input-too-large") {
		t.Errorf("it took %d MiB:\n%.1000s", peak>>20, out)
	}
}
