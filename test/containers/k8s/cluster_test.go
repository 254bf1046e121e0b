//go:build containers

package k8s_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/consul-init/consul-init/test/containers/engine"
	"github.com/consul-init/consul-init/test/containers/manual"
	"github.com/consul-init/consul-init/test/containers/node"
	"github.com/consul-init/consul-init/test/containers/sandbox"
)

// readersShell is what a reader of the page has: a copy of deploy/, kubectl on a cluster, and $INIT_IMAGE.
func readersShell(t *testing.T) sandbox.Shell {
	t.Helper()
	checkout := t.TempDir()
	if err := os.CopyFS(filepath.Join(checkout, "deploy"), os.DirFS(filepath.Join(manual.Repository(t), "deploy"))); err != nil {
		t.Fatal(err)
	}
	if os.Getenv("KUBECONFIG") != "" {
		return givenCluster(t).In(checkout)
	}
	return ownCluster(t).In(checkout)
}

func givenCluster(t *testing.T) sandbox.Shell {
	t.Helper()
	sandbox.Program(t, "kubectl")
	if os.Getenv("INIT_IMAGE") == "" {
		t.Fatal("KUBECONFIG is set: set INIT_IMAGE to a minimal image that its cluster can pull, or unset KUBECONFIG to start a cluster here")
	}
	shell := sandbox.Host()
	if shell.Run(t, "kubectl get namespace consul --ignore-not-found --output name") != "" {
		t.Fatal("the cluster already has a namespace called consul, which this test would delete")
	}
	t.Cleanup(func() { shell.Run(t, "kubectl delete namespace consul --ignore-not-found --timeout=2m") })
	return shell
}

func ownCluster(t *testing.T) sandbox.Shell {
	t.Helper()
	// Not the name in the manifests, so that only the overlay can make them work.
	const initImage = "test/consul-init:built"
	podman := engine.Start(t)
	podman.Run(t, "podman build --target minimal --tag "+initImage+" .")

	cluster := node.Start(t)
	for _, image := range []string{engine.PauseImage, engine.ConsulImage, initImage} {
		cluster.Load(t, engine.Archive(t, podman, image))
	}
	return cluster.Admin.With("INIT_IMAGE=" + initImage)
}
