//go:build linux

package main

import (
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	cdx "github.com/CycloneDX/cyclonedx-go"
)

// One archive for this machine is cheap enough for CI. test/release opens the other files of a release.
func TestAnArchiveCarriesItsLicences(t *testing.T) {
	t.Chdir("..")
	dir := t.TempDir()
	here := platform{goos: runtime.GOOS, goarch: runtime.GOARCH, extensions: []string{"tar.gz"}}
	if err := release("v1.2.3", dir, "nfpm", []platform{here}); err != nil {
		t.Fatal(err)
	}
	archive := filepath.Join(dir, "consul-init_v1.2.3_linux_"+runtime.GOARCH+".tar.gz")
	if out, err := exec.Command("tar", "-xzf", archive, "-C", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if read(t, dir, "LICENSE") != read(t, "LICENSE") {
		t.Error("the archive lacks our own licence")
	}

	notices := read(t, dir, "THIRD-PARTY-NOTICES.txt")
	checkNotices(t, notices, filepath.Join(dir, "consul-init"))

	var bom cdx.BOM
	decoder := cdx.NewBOMDecoder(strings.NewReader(read(t, dir, "sbom.cdx.json")), cdx.BOMFileFormatJSON)
	if err := decoder.Decode(&bom); err != nil {
		t.Fatal(err)
	}
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(read(t, dir, "consul-init"))))
	if got := (*bom.Metadata.Component.Hashes)[0].Value; got != sum {
		t.Errorf("the bill of materials is for the binary %s, and not %s", got, sum)
	}
	inNotices := strings.Count(notices, "\nSource:  https://")
	if len(*bom.Components) != inNotices {
		t.Errorf("the bill of materials has %d components, and the notices %d", len(*bom.Components), inNotices)
	}
	checkPackageLicense(t, *bom.Components)
}

func checkNotices(t *testing.T, notices, binary string) {
	t.Helper()
	build, err := buildinfo.ReadFile(binary)
	if err != nil {
		t.Fatal(err)
	}
	for _, module := range build.Deps {
		if !strings.Contains(notices, "\n"+module.Path+" "+module.Version+"\nLicence: ") {
			t.Errorf("the notices lack %s", module.Path)
		}
	}

	// Whole texts: Go's licence, one under the MPL, and an Apache NOTICE.
	for _, file := range []string{
		read(t, goSays(t, "env", "GOROOT"), "LICENSE"),
		read(t, goSays(t, "list", "-m", "-f", "{{.Dir}}", "github.com/hashicorp/hcl"), "LICENSE"),
		read(t, goSays(t, "list", "-m", "-f", "{{.Dir}}", "go.yaml.in/yaml/v3"), "NOTICE"),
	} {
		if !strings.Contains(notices, file) {
			t.Errorf("the notices lack %.100q", file)
		}
	}
	if !strings.Contains(notices, "Licence: MPL-2.0\nSource:  https://proxy.golang.org/github.com/hashicorp/hcl/@v/") {
		t.Error("the notices do not say where the source of a module under the MPL is")
	}
}

// checkPackageLicense wants the packages' licence field to name just the licences that are linked.
func checkPackageLicense(t *testing.T, components []cdx.Component) {
	t.Helper()
	var ids []string
	for _, c := range components {
		ids = append(ids, strings.Split((*c.Licenses)[0].Expression, " AND ")...)
	}
	slices.Sort(ids)
	field := "\nlicense: " + strings.Join(slices.Compact(ids), " AND ") + "\n"
	if !strings.Contains(read(t, "packaging/nfpm.yaml"), field) {
		t.Errorf("packaging/nfpm.yaml lacks %q", field)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func goSays(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.Command("go", args...).Output()
	if err != nil {
		t.Fatalf("go %q: %v", args, err)
	}
	return strings.TrimSpace(string(out))
}
