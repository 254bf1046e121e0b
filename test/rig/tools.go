package rig

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Tools are the programs under test.
type Tools struct {
	Consul, ConsulInit string
}

// FindTools takes Consul from $CONSUL or the PATH, and consul-init from
// $CONSUL_INIT, which it otherwise builds in dir.
func FindTools(dir string) (Tools, error) {
	consul, err := exec.LookPath(cmp.Or(os.Getenv("CONSUL"), "consul"))
	if err != nil {
		return Tools{}, errors.New("no Consul: set CONSUL to its path, or use make, which builds one")
	}
	tools := Tools{ConsulInit: os.Getenv("CONSUL_INIT")}
	if tools.Consul, err = filepath.Abs(consul); err != nil || tools.ConsulInit != "" {
		return tools, err
	}
	tools.ConsulInit = filepath.Join(dir, "consul-init")
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return Tools{}, fmt.Errorf("finding the repository: %w", err)
	}
	build := exec.Command("sh", "packaging/build.sh", "-o", tools.ConsulInit)
	build.Dir = filepath.Dir(string(module))
	if out, err := build.CombinedOutput(); err != nil {
		return Tools{}, fmt.Errorf("building consul-init: %w\n%s", err, out)
	}
	return tools, nil
}

// ConsulVersion returns a version such as 1.14.11.
func (t Tools) ConsulVersion() string {
	out, _ := exec.Command(t.Consul, "version").Output()
	first, _, _ := strings.Cut(string(out), "\n")
	return strings.TrimSuffix(strings.TrimPrefix(first, "Consul v"), "-dev")
}
