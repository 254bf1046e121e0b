//go:build containers

package engine

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/consul-init/consul-init/test/containers/sandbox"
)

// Archive exports an image under exactly the given name, to which `podman save` would add a prefix.
func Archive(t *testing.T, podman sandbox.Shell, image string) io.Reader {
	t.Helper()
	return Output(t, podman.With("IMAGE="+image), `podman push --quiet "$IMAGE" "docker-archive:$OUT:$IMAGE"`)
}

// Output runs a script and returns the file that it wrote to $OUT.
func Output(t *testing.T, podman sandbox.Shell, script string) *bytes.Reader {
	t.Helper()
	path := filepath.Join(t.TempDir(), "out")
	podman.With("OUT="+path).Run(t, script)
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return bytes.NewReader(content)
}
