// Command dist builds the release archives, packages and checksums. The same commit
// and Go version give the same bytes. Run it from the root of the repository.
package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

type platform struct {
	goos, goarch string
	// extensions are those of the files that are made for it.
	extensions []string
}

var platforms = []platform{
	{goos: "darwin", goarch: "amd64", extensions: []string{"tar.gz"}},
	{goos: "darwin", goarch: "arm64", extensions: []string{"tar.gz"}},
	{goos: "linux", goarch: "amd64", extensions: []string{"tar.gz", "deb", "rpm"}},
	{goos: "linux", goarch: "arm64", extensions: []string{"tar.gz", "deb", "rpm"}},
	{goos: "windows", goarch: "amd64", extensions: []string{"zip"}},
}

func main() {
	version := flag.String("version", "devel", "version in the files' names")
	out := flag.String("out", "dist", "directory for the files")
	nfpm := flag.String("nfpm", "nfpm", "the program that makes the debs and rpms")
	flag.Parse()
	if err := release(*version, *out, *nfpm); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func release(version, out, nfpm string) error {
	stage, err := os.MkdirTemp("", "dist")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	native, err := build(version, runtime.GOOS, runtime.GOARCH)
	if err != nil {
		return err
	}
	packages, err := newPackager(nfpm, stage, version, native)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}

	var sums []byte
	for _, p := range platforms {
		binary, err := build(version, p.goos, p.goarch)
		if err != nil {
			return err
		}
		for _, extension := range p.extensions {
			name := fmt.Sprintf("consul-init_%s_%s_%s.%s", version, p.goos, p.goarch, extension)
			path := filepath.Join(out, name)
			switch extension {
			case "tar.gz":
				err = writeArchive(path, packTarGz, file{name: "consul-init", mode: 0o755, data: binary})
			case "zip":
				err = writeArchive(path, packZip, file{name: "consul-init.exe", mode: 0o755, data: binary})
			default:
				err = packages.pack(binary, p.goarch, path)
			}
			if err != nil {
				return err
			}
			written, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			fmt.Println(path)
			sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(written), name)
		}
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

func writeArchive(path string, pack func([]file) ([]byte, error), binary file) error {
	files := []file{binary}
	for _, name := range []string{"LICENSE", "README.md"} {
		data, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		files = append(files, file{name: name, mode: 0o644, data: data})
	}
	archive, err := pack(files)
	if err != nil {
		return err
	}
	return os.WriteFile(path, archive, 0o644)
}
