// Command licenses writes the files that must go wherever a build of consul-init goes: its own
// licence, the licences and notices of all that is linked into it, and a bill of materials.
//
// The binary's build info says what is linked, and the module cache has the texts. The same binary
// gives the same bytes. Run it from the root of the repository, with the Go that built the binary.
package main

import (
	"debug/buildinfo"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
)

func main() {
	binary := flag.String("binary", "bin/consul-init", "the build to describe")
	version := flag.String("version", "devel", "its version")
	out := flag.String("out", "bin/licenses", "directory for the files")
	flag.Parse()
	if err := writeLicenses(*binary, *version, *out); err != nil {
		fmt.Fprintln(os.Stderr, "licenses:", err)
		os.Exit(1)
	}
}

func writeLicenses(binary, version, out string) error {
	build, err := buildinfo.ReadFile(binary)
	if err != nil {
		return err
	}
	components, err := linkedInto(build)
	if err != nil {
		return err
	}

	program, err := os.ReadFile(binary)
	if err != nil {
		return err
	}
	bom, err := billOfMaterials(build, version, program, components)
	if err != nil {
		return err
	}
	own, err := os.ReadFile("LICENSE")
	if err != nil {
		return err
	}

	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(out, "LICENSE"), own, 0o644),
		os.WriteFile(filepath.Join(out, "THIRD-PARTY-NOTICES.txt"), notices(components), 0o644),
		os.WriteFile(filepath.Join(out, "sbom.cdx.json"), bom, 0o644),
	)
}
