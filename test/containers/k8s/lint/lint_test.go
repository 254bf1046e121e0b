//go:build containers

// Package lint renders deploy/kubernetes with kubectl, and lints the result.
package lint

import (
	"bytes"
	"errors"
	"os"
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
	render := func(overlay string) []byte {
		dir := t.TempDir()
		err := errors.Join(
			os.CopyFS(filepath.Join(dir, "base"), os.DirFS("../../../../deploy/kubernetes")),
			os.CopyFS(filepath.Join(dir, "released"), os.DirFS("../../../testdata/kubernetes-74cabb7")),
			os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(overlay), 0o600))
		if err != nil {
			t.Fatal(err)
		}
		objects, err := rig.Command(sandbox.Program(t, "kubectl"), "kustomize", dir).Output()
		if err != nil {
			t.Fatalf("%s: %v", overlay, err)
		}
		return objects
	}
	for _, overlay := range []string{
		"resources: [base]",
		"{resources: [base], components: [base/watch]}",
		"{resources: [base], components: [base/any-user, base/dns, base/watch]}",
	} {
		out, err := lint(render(overlay))
		if err != nil || !strings.Contains(out, "\n2 agent(s): 0 failure(s), 0 warning(s)") {
			t.Errorf("%s must pass (%v):\n%s", overlay, err, out)
		}
	}
	anyUser := render("{resources: [base], components: [base/any-user, base/dns, base/watch]}")
	for _, field := range []string{"runAsUser:", "runAsGroup:", "fsGroup:"} {
		if bytes.Contains(anyUser, []byte(field)) {
			t.Errorf("the component any-user leaves a %s", field)
		}
	}
	for overlay, code := range map[string]string{
		"{resources: [base], replicas: [{name: consul-server, count: 2}]}": "too-few-servers",
		"{resources: [base], components: [base/open]}":                     "key-served",
		"resources: [released]":                                            "key-served",
	} {
		out, err := lint(render(overlay))
		if err == nil || !strings.Contains(out, code) {
			t.Errorf("%s must fail with %s:\n%s", overlay, code, out)
		}
	}
}
