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
	Consul string
	// ConsulInit may be a build with the race detector.
	ConsulInit string
	// Release is consul-init as it is shipped, for a test of memory or of thousands of starts.
	// It is ConsulInit itself unless that has the race detector.
	Release string
}

// FindTools takes Consul from $CONSUL or the PATH. It takes consul-init from
// $CONSUL_INIT, and the release build from $RELEASE_BUILD if that differs.
//
// Without $CONSUL_INIT it builds consul-init in dir, with the race detector if the caller has it.
func FindTools(dir string) (Tools, error) {
	consul, err := exec.LookPath(cmp.Or(os.Getenv("CONSUL"), "consul"))
	if err != nil {
		return Tools{}, errors.New("no Consul: set CONSUL to its path, or use make, which builds one")
	}
	consul, err = filepath.Abs(consul)
	if err != nil {
		return Tools{}, err
	}
	if given := os.Getenv("CONSUL_INIT"); given != "" {
		return Tools{Consul: consul, ConsulInit: given, Release: cmp.Or(os.Getenv("RELEASE_BUILD"), given)}, nil
	}

	built := filepath.Join(dir, "consul-init")
	tools := Tools{Consul: consul, ConsulInit: built, Release: built}
	if builtWithRace() {
		if err := build("-race", "-o", tools.ConsulInit); err != nil {
			return Tools{}, err
		}
		tools.Release = filepath.Join(dir, "release", "consul-init")
	}
	return tools, build("-o", tools.Release)
}

func build(args ...string) error {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return fmt.Errorf("finding the repository: %w", err)
	}
	script := exec.Command("sh", append([]string{"packaging/build.sh"}, args...)...)
	script.Dir = filepath.Dir(string(module))
	if out, err := script.CombinedOutput(); err != nil {
		return fmt.Errorf("building consul-init: %w\n%s", err, out)
	}
	return nil
}

// ConsulVersion returns a version such as 1.14.11.
func (t Tools) ConsulVersion() string {
	out, _ := exec.Command(t.Consul, "version").Output()
	first, _, _ := strings.Cut(string(out), "\n")
	return strings.TrimSuffix(strings.TrimPrefix(first, "Consul v"), "-dev")
}
