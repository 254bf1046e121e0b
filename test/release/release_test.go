//go:build release && linux

// Package release installs consul-init as a user would, outside the checkout.
// It tests what is committed.
package release

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func run(t *testing.T, dir string, env []string, argv ...string) string {
	t.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", argv, err, out)
	}
	return strings.TrimSpace(string(out))
}

func clone(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	repository := run(t, ".", nil, "git", "rev-parse", "--show-toplevel")
	run(t, dir, nil, "git", "clone", "--quiet", "file://"+repository, ".")
	return dir
}

// formsACluster runs the demo, which fails unless three servers become one cluster.
func formsACluster(t *testing.T, binary string) {
	t.Helper()
	out := run(t, "../..", []string{"CONSUL_INIT=" + binary}, "go", "run", "./test/demo")
	if strings.Count(out, "  node ID ") < 3 {
		t.Fatalf("the demo says:\n%s", out)
	}
}

func TestInstallFromGit(t *testing.T) {
	bin := t.TempDir()
	run(t, clone(t), []string{"GOBIN=" + bin, "CGO_ENABLED=0"}, "go", "install", "-trimpath", "./cmd/consul-init")
	formsACluster(t, filepath.Join(bin, "consul-init"))
}

func TestArchives(t *testing.T) {
	first := clone(t)
	second := clone(t)
	run(t, first, nil, "make", "dist", "VERSION=v1.2.3")
	run(t, second, []string{"TZ=Asia/Tokyo"}, "make", "dist", "VERSION=v1.2.3")
	dist := filepath.Join(first, "dist")
	checked := run(t, dist, nil, "sha256sum", "--check", filepath.Join(second, "dist", "SHA256SUMS"))
	if strings.Count(checked, ": OK") != 9 {
		t.Fatalf("two builds differ, or a file is missing:\n%s", checked)
	}
	checkPlatforms(t, dist)

	native := unpack(t, dist, "linux_"+runtime.GOARCH)
	want := "consul-init v1.2.3 (commit " + run(t, first, nil, "git", "rev-parse", "HEAD") + ")"
	if got := run(t, t.TempDir(), nil, native, "version"); got != want {
		t.Errorf("version prints %q, want %q", got, want)
	}
	formsACluster(t, native)
	t.Run("packages", func(t *testing.T) { checkPackages(t, dist, native) })
}

var licenseFiles = []string{"LICENSE", "THIRD-PARTY-NOTICES.txt", "sbom.cdx.json"}

// unpack returns the path of the binary in a platform's archive, which must hold its licences too.
func unpack(t *testing.T, dist, platform string) string {
	t.Helper()
	dir := t.TempDir()
	run(t, dir, nil, "tar", "-xzf", filepath.Join(dist, "consul-init_v1.2.3_"+platform+".tar.gz"))
	checkLicences(t, platform, os.DirFS(dir), "consul-init")
	return filepath.Join(dir, "consul-init")
}

// checkLicences wants an archive's licence files to be there, and to be made from its own binary.
func checkLicences(t *testing.T, platform string, archive fs.FS, binaryName string) {
	t.Helper()
	contents := map[string][]byte{}
	for _, name := range append([]string{binaryName}, licenseFiles...) {
		data, err := fs.ReadFile(archive, name)
		if err != nil {
			t.Fatalf("%s: %v", platform, err)
		}
		contents[name] = data
	}
	sum := fmt.Appendf(nil, "%x", sha256.Sum256(contents[binaryName]))
	if !bytes.Contains(contents["sbom.cdx.json"], sum) {
		t.Errorf("%s has the bill of materials of another binary", platform)
	}
}

// checkPlatforms wants each archive to hold a binary for the platform in its name.
func checkPlatforms(t *testing.T, dist string) {
	t.Helper()
	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		binary, err := elf.Open(unpack(t, dist, "linux_"+arch))
		if err != nil || binary.Machine != machine || binary.Section(".interp") != nil {
			t.Fatalf("linux/%s is not a static binary for that machine (%v)", arch, err)
		}
		binary.Close()
	}
	for arch, cpu := range map[string]macho.Cpu{"amd64": macho.CpuAmd64, "arm64": macho.CpuArm64} {
		binary, err := macho.Open(unpack(t, dist, "darwin_"+arch))
		if err != nil || binary.Cpu != cpu {
			t.Fatalf("darwin/%s is not a binary for that machine (%v)", arch, err)
		}
		binary.Close()
	}
	windows, err := zip.OpenReader(filepath.Join(dist, "consul-init_v1.2.3_windows_amd64.zip"))
	if err != nil {
		t.Fatal(err)
	}
	defer windows.Close()
	checkLicences(t, "windows_amd64", windows, "consul-init.exe")
	exe, err := fs.ReadFile(windows, "consul-init.exe")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := pe.NewFile(bytes.NewReader(exe)); err != nil {
		t.Errorf("consul-init.exe: %v", err)
	}
}
