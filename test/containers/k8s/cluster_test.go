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

// builtImage is not the name in the manifests, so that only the reader's overlay can make them work.
const builtImage = "test/consul-init:built"

// startCluster gives what a reader of the manual has: a copy of deploy/, kubectl on a cluster, and $INIT_IMAGE.
func startCluster(t *testing.T) namespace {
	t.Helper()
	checkout := t.TempDir()
	deploy := os.DirFS(filepath.Join(manual.Repository(t), "deploy"))
	if err := os.CopyFS(filepath.Join(checkout, "deploy"), deploy); err != nil {
		t.Fatal(err)
	}
	var n namespace
	if os.Getenv("KUBECONFIG") != "" {
		n.Shell = givenCluster(t).In(checkout)
	} else {
		n.node = ownCluster(t)
		n.Shell = n.node.Admin.With("INIT_IMAGE=" + builtImage).In(checkout)
	}
	n.proxy = startProxy(t, n.Shell)
	return n
}

func givenCluster(t *testing.T) sandbox.Shell {
	t.Helper()
	sandbox.Program(t, "kubectl")
	if os.Getenv("INIT_IMAGE") == "" {
		t.Fatal("KUBECONFIG is set: set INIT_IMAGE to a minimal image that its cluster can pull, " +
			"or unset KUBECONFIG to start a cluster here")
	}
	shell := sandbox.Host()
	if shell.Run(t, "kubectl get namespace consul --ignore-not-found --output name") != "" {
		t.Fatal("the cluster already has a namespace called consul, which this test would delete")
	}
	t.Cleanup(func() { shell.Run(t, "kubectl delete namespace consul --ignore-not-found --timeout=2m") })
	return shell
}

func ownCluster(t *testing.T) *node.Node {
	t.Helper()
	podman := engine.Start(t)
	podman.Run(t, "podman build --target minimal --tag "+builtImage+" .")

	cluster := node.Start(t)
	for _, image := range []string{engine.PauseImage, engine.ConsulImage, builtImage} {
		cluster.Load(t, engine.Archive(t, podman, image))
	}
	return cluster
}
