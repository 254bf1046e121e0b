//go:build containers

// Package lint renders each kustomization in deploy/ with kubectl, and lints the result.
package lint

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/containers/sandbox"
	"github.com/consul-init/consul-init/test/rig"
)

func TestRenderedKustomizations(t *testing.T) {
	tools, err := rig.FindTools(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	lint := func(objects []byte) (string, error) {
		cmd := rig.Command(tools.ConsulInit, "lint", "--strict", "-")
		cmd.Stdin = bytes.NewReader(objects)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	files, _ := filepath.Glob("../../../../deploy/*/kustomization.yaml")
	if len(files) == 0 {
		t.Fatal("deploy/ has no kustomization")
	}
	for _, file := range files {
		objects, err := rig.Command(sandbox.Program(t, "kubectl"), "kustomize", filepath.Dir(file)).Output()
		if err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		if out, err := lint(objects); err != nil || !strings.Contains(out, "\n2 agent(s): 0 failure(s), 0 warning(s)") {
			t.Errorf("%s must pass (%v):\n%s", file, err, out)
		}
		if out, err := lint(bytes.Replace(objects, []byte("replicas: 3"), []byte("replicas: 2"), 1)); err == nil || !strings.Contains(out, "too-few-servers") {
			t.Errorf("%s with two servers must fail:\n%s", file, out)
		}
	}
}
