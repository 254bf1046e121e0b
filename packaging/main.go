// Command dist builds the release archives, packages and checksums. The same commit
// and Go version give the same bytes. Run it from the root of the repository.
package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

type platform struct {
	goos, goarch string
	// extensions are those of the files that are made for it.
	extensions []string
}

var allPlatforms = []platform{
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
	only := flag.String("only", "", "build for this platform alone, such as linux/amd64")
	flag.Parse()

	platforms := allPlatforms
	if *only != "" {
		platforms = slices.DeleteFunc(platforms, func(p platform) bool { return p.goos+"/"+p.goarch != *only })
	}
	if len(platforms) == 0 {
		fmt.Fprintf(os.Stderr, "dist: -only %s is not among the platforms in packaging/main.go\n", *only)
		os.Exit(2)
	}
	if err := release(*version, *out, *nfpm, platforms); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func release(version, out, nfpm string, platforms []platform) error {
	stage, err := os.MkdirTemp("", "dist")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	native, err := buildFor(version, runtime.GOOS, runtime.GOARCH)
	if err != nil {
		return err
	}
	packages, err := newPackager(nfpm, stage, version, native.binary)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}

	var sums []byte
	for _, p := range platforms {
		built := native
		if p.goos != runtime.GOOS || p.goarch != runtime.GOARCH {
			built, err = buildFor(version, p.goos, p.goarch)
			if err != nil {
				return err
			}
		}
		for _, extension := range p.extensions {
			name := fmt.Sprintf("consul-init_%s_%s_%s.%s", version, p.goos, p.goarch, extension)
			path := filepath.Join(out, name)
			switch extension {
			case "tar.gz":
				err = writeArchive(path, packTarGz, "consul-init", built)
			case "zip":
				err = writeArchive(path, packZip, "consul-init.exe", built)
			default:
				err = packages.pack(built, p.goarch, path)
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

func writeArchive(path string, pack func([]file) ([]byte, error), binaryName string, b build) error {
	readme, err := os.ReadFile("README.md")
	if err != nil {
		return err
	}
	files := []file{
		{name: binaryName, mode: 0o755, data: b.binary},
		{name: "README.md", mode: 0o644, data: readme},
	}
	archive, err := pack(append(files, b.licenses...))
	if err != nil {
		return err
	}
	return os.WriteFile(path, archive, 0o644)
}
