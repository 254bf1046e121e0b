//go:build linux

package checks

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/bootstrap"
	"github.com/consul-init/consul-init/test/e2e"
)

// fault is one input, what check says of it, and what plain Consul does with it.
type fault struct {
	args   []string
	files  map[string]string
	setUp  func(*e2e.Node)
	check  string
	status bootstrap.Status
	says   []string
	code   string
	// dies is what Consul prints as it dies. If it is empty, Consul starts.
	dies string
}

func runFaults(t *testing.T, faults map[string]fault) {
	t.Parallel()
	for name, f := range faults {
		t.Run(name, func(t *testing.T) {
			n := e2e.NewWorld(t).Node("host", f.args...)
			for file, content := range f.files {
				n.WriteFile(file, content)
			}
			if f.setUp != nil {
				f.setUp(n)
			}
			before := n.ListFiles()
			report, printed := n.Check()
			found := e2e.HasFinding(report, f.check, f.status, f.says...)
			hasItsCode := f.code == "" || e2e.HasCode(report, f.code)
			if !found || !hasItsCode || report.OK != (f.status != "fail") {
				t.Fatalf("want %s of %s with %q:\n%s", f.status, f.check, f.says, printed)
			}
			if strict, _ := n.Check("--strict"); strict.OK != (f.status == "ok" || f.status == "skip") {
				t.Errorf("with --strict, ok is %v: %v", strict.OK, strict.Findings)
			}
			if f.status == "fail" && f.code != "consul-rejects" {
				printed += n.Run().Exits(78, f.check).Output()
			}
			// The agent may have other mounts than prepare has.
			if f.status == "fail" && f.code != "consul-rejects" && f.code != "file-unwritable" {
				printed += n.Prepare().Exits(78, f.check).Output()
			}
			if !slices.Equal(n.ListFiles(), before) {
				t.Error("something was written")
			}
			for _, secret := range []string{
				e2e.Key16[:12], e2e.Key32[6:24], encode(e2e.Key32)[:20], encode(e2e.Key16)[:20], "hunter2",
			} {
				if strings.Contains(printed, secret) {
					t.Errorf("a secret is shown:\n%s", printed)
				}
			}
			if f.dies == "" {
				n.Plain().WaitUp()
			} else if n.World.ExitCode(n.Plain().WaitLog(f.dies).Process) == 0 {
				t.Error("Consul does not fail")
			}
		})
	}
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
