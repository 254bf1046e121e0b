//go:build containers

// Package engine runs Podman in a sandbox, with base images that are made from this machine's programs.
package engine

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/containers/manual"
	"github.com/consul-init/consul-init/test/containers/sandbox"
)

// The stand-ins carry the names that the Dockerfile and deploy/ use.
const (
	GoImage     = "golang:1.26"
	ConsulImage = "hashicorp/consul:1.14.11"
	PauseImage  = "pause:local"
)

// Start returns a shell at the root of the repository, in which podman has the base images and no registry.
func Start(t *testing.T) sandbox.Shell {
	t.Helper()
	for _, program := range []string{"podman", "crun", "iptables"} {
		sandbox.Program(t, program)
	}
	consul := os.Getenv("CONSUL")
	if !filepath.IsAbs(consul) {
		t.Fatal("set CONSUL to the absolute path of a static Consul 1.14.11 binary; " +
			"`make test-images` and `make test-k8s` do")
	}
	repository := manual.Repository(t)
	// The build's own download has no network, and finds all in this cache.
	goDirs := sandbox.Host().In(repository).Run(t,
		`go mod download; for name in GOROOT GOMODCACHE GOCACHE; do echo "HOST_$name=$(go env $name)"; done`)

	podman := sandbox.Start(t, sandbox.HostRoot).With(
		"CONTAINERS_CONF=/run/podman-conf/containers.conf",
		"CONTAINERS_STORAGE_CONF=/run/podman-conf/storage.conf",
		"CONTAINERS_REGISTRIES_CONF=/run/podman-conf/registries.conf",
		"BUILDAH_ISOLATION=chroot",
	)
	setup := podman.In(filepath.Join(repository, "test/containers/engine")).With(strings.Split(goDirs, "\n")...).With(
		"CONSUL="+consul, "BUSYBOX="+sandbox.Program(t, "busybox"), "DUMB_INIT="+sandbox.Program(t, "dumb-init"),
		"GO_IMAGE="+GoImage, "CONSUL_IMAGE="+ConsulImage, "PAUSE_IMAGE="+PauseImage,
	)
	setup.Run(t, ". ./configure.sh")
	setup.Run(t, ". ./make-bases.sh")
	return podman.In(repository)
}
