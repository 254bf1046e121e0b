//go:build containers

// Package systemd_test has systemd itself judge the drop-in in deploy/systemd.
package systemd_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// packagedUnit has the settings of HashiCorp's unit that the drop-in builds on.
const packagedUnit = `[Unit]
DefaultDependencies=no
[Service]
Type=notify
User=consul
ExecStart=/usr/bin/consul agent -config-dir=/etc/consul.d/
KillMode=process
Restart=on-failure
`

func TestSystemdAcceptsTheDropIn(t *testing.T) {
	dropIn, err := os.ReadFile("../../../deploy/systemd/consul-init.conf")
	if err != nil {
		t.Fatal(err)
	}
	if complaint := verify(t, string(dropIn)); complaint != "" {
		t.Fatalf("systemd-analyze verify: %s", complaint)
	}
	if complaint := verify(t, strings.Replace(string(dropIn), "ExecStart=\n", "", 1)); !strings.Contains(complaint, "more than one ExecStart") {
		t.Errorf("systemd-analyze did not read the drop-in: %q", complaint)
	}
}

// verify returns all that systemd-analyze says, since an unknown setting is only a warning to it.
func verify(t *testing.T, dropIn string) string {
	t.Helper()
	root := t.TempDir()
	install := func(name, content string, mode os.FileMode) {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), mode)); err != nil {
			t.Fatal(err)
		}
	}
	install("usr/lib/systemd/system/consul.service", packagedUnit, 0o644)
	install("etc/systemd/system/consul.service.d/consul-init.conf", dropIn, 0o644)
	install("usr/bin/consul", "", 0o755)
	install("usr/local/bin/consul-init", "", 0o755)
	out, err := exec.Command("systemd-analyze", "verify", "--root="+root, "consul.service").CombinedOutput()
	if err != nil {
		return fmt.Sprint(string(out), err)
	}
	return string(out)
}
