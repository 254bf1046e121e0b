// Command dist builds the release archives and their checksums. The same commit
// and Go version give the same bytes. Run it from the root of the repository.
package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func main() {
	version := flag.String("version", "devel", "version in the archives' names")
	out := flag.String("out", "dist", "directory for the archives")
	flag.Parse()
	if err := release(*version, *out); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func release(version, out string) error {
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var sums []byte
	for _, platform := range []string{"darwin/amd64", "darwin/arm64", "linux/amd64", "linux/arm64", "windows/amd64"} {
		goos, goarch, _ := strings.Cut(platform, "/")
		name, binaryName, pack := fmt.Sprintf("consul-init_%s_%s_%s", version, goos, goarch), "consul-init", packTarGz
		if goos == "windows" {
			name, binaryName, pack = name+".zip", binaryName+".exe", packZip
		} else {
			name += ".tar.gz"
		}
		binary, err := build(version, goos, goarch)
		if err != nil {
			return err
		}
		files, err := withDocuments(file{binaryName, 0o755, binary})
		if err != nil {
			return err
		}
		archive, err := pack(files)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(out, name), archive, 0o644); err != nil {
			return err
		}
		fmt.Println(filepath.Join(out, name))
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), name)
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums, 0o644)
}

func build(version, goos, goarch string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "dist")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, "binary")
	cmd := exec.Command("sh", "packaging/build.sh", "-buildvcs=false", "-o", binary)
	cmd.Env = append(os.Environ(), "VERSION="+version, "GOOS="+goos, "GOARCH="+goarch, "GOAMD64=v1", "GOARM64=v8.0")
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("building for %s/%s: %w", goos, goarch, err)
	}
	return os.ReadFile(binary)
}

func withDocuments(binary file) ([]file, error) {
	files := []file{binary}
	for _, name := range []string{"LICENSE", "README.md"} {
		data, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		files = append(files, file{name, 0o644, data})
	}
	return files, nil
}
