//go:build containers

// Package node runs a one-node Kubernetes cluster, from its plain binaries, in an unprivileged sandbox.
package node

import (
	"context"
	"embed"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/consul-init/consul-init/test/containers/sandbox"
)

//go:embed etc
var files embed.FS

const startLimit = 2 * time.Minute

// Node is a running cluster.
type Node struct {
	// Admin is a shell in which kubectl reaches the cluster.
	Admin sandbox.Shell
	box   *sandbox.Sandbox
}

// Start returns once the node is ready. Load the image "pause:local" before making a pod.
func Start(t *testing.T) *Node {
	t.Helper()
	box := sandbox.Start(t, sandbox.UnprivilegedRoot)
	installPrograms(t, box)
	installFiles(t, box)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	if err := os.WriteFile(kubeconfig, installCredentials(t, box), 0o600); err != nil {
		t.Fatal(err)
	}
	admin := box.NetworkShell().With("KUBECONFIG="+kubeconfig, "KUBECACHEDIR="+t.TempDir())
	inEtc := box.In("/run/etc")
	inEtc.Run(t, ". ./prepare.sh")

	start := func(daemons ...string) {
		for _, daemon := range daemons {
			inEtc.Daemon(t, daemon, "bash daemon.sh "+daemon)
		}
	}
	start("etcd", "kube-apiserver", "containerd")
	admin.Await(t, startLimit, "kubectl get --raw /readyz")
	start("kube-controller-manager", "kube-scheduler", "kubelet", "coredns")
	admin.Await(t, startLimit, "kubectl wait --for=condition=Ready node/node-1 --timeout=5s")
	start("kube-proxy")
	admin.Feed(t, strings.NewReader(inEtc.Run(t, ". ./volumes.sh")), "kubectl create -f -")
	return &Node{Admin: admin, box: box}
}

// Load imports an image archive, in place of a pull.
func (n *Node) Load(t *testing.T, archive io.Reader) {
	t.Helper()
	n.box.Feed(t, archive, "ctr --namespace k8s.io images import -")
}

// Dial connects from the node to a pod's or a Service's address.
func (n *Node) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return n.box.Dial(ctx, network, address)
}

// Freeze stops a container's process, so that its agent cannot leave when its pod is deleted.
// The ID is that of the pod's status.
func (n *Node) Freeze(t *testing.T, containerID string) {
	t.Helper()
	id := strings.TrimPrefix(containerID, "containerd://")
	n.box.With("ID="+id).Run(t, `ctr --namespace k8s.io tasks kill --signal SIGSTOP "$ID"`)
}

func installPrograms(t *testing.T, box *sandbox.Sandbox) {
	t.Helper()
	for _, name := range []string{"kubectl", "containerd", "ctr", "runc", "nft"} {
		sandbox.Program(t, name)
	}
	for _, name := range []string{
		"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kube-proxy", "coredns",
	} {
		box.Install(t, name, sandbox.Program(t, name))
	}
	// The plugins are not on PATH, but lie in the same prefix as cnitool.
	plugins := filepath.Join(filepath.Dir(sandbox.Program(t, "cnitool")), "..", "lib", "cni")
	for _, name := range []string{"bridge", "host-local", "loopback"} {
		box.Install(t, "cni-"+name, filepath.Join(plugins, name))
	}
}

func installFiles(t *testing.T, box *sandbox.Sandbox) {
	t.Helper()
	paths, err := fs.Glob(files, "etc/*")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		content, err := files.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		box.Write(t, "/run/"+path, content)
	}
}
