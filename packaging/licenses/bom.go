package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"runtime/debug"
	"strings"

	cdx "github.com/CycloneDX/cyclonedx-go"
)

// billOfMaterials returns CycloneDX JSON. It has no time and no serial number, which would make two builds differ.
func billOfMaterials(build *debug.BuildInfo, version string, binary []byte, components []component) ([]byte, error) {
	self := packageURL(build.Main.Path, version)
	bom := cdx.NewBOM()
	bom.Metadata = &cdx.Metadata{Component: &cdx.Component{
		Type:       cdx.ComponentTypeApplication,
		BOMRef:     self,
		PackageURL: self,
		Name:       "consul-init",
		Version:    version,
		Licenses:   &cdx.Licenses{{Expression: "MIT"}},
		Hashes:     &[]cdx.Hash{{Algorithm: cdx.HashAlgoSHA256, Value: fmt.Sprintf("%x", sha256.Sum256(binary))}},
	}}

	var libraries []cdx.Component
	var references []string
	for _, c := range components {
		library := libraryOf(c)
		libraries = append(libraries, library)
		references = append(references, library.BOMRef)
	}
	bom.Components = &libraries
	// Build info does not say which module needs which.
	bom.Dependencies = &[]cdx.Dependency{{Ref: self, Dependencies: &references}}

	var out bytes.Buffer
	err := cdx.NewBOMEncoder(&out, cdx.BOMFileFormatJSON).SetPretty(true).EncodeVersion(bom, cdx.SpecVersion1_6)
	return out.Bytes(), err
}

func libraryOf(c component) cdx.Component {
	library := cdx.Component{
		Type:               cdx.ComponentTypeLibrary,
		BOMRef:             packageURL(c.name, c.version),
		PackageURL:         packageURL(c.name, c.version),
		Name:               c.name,
		Version:            c.version,
		Licenses:           &cdx.Licenses{{Expression: c.expression()}},
		ExternalReferences: &[]cdx.ExternalReference{{Type: cdx.ERTypeDistribution, URL: c.source}},
	}
	// A module's sum is not the hash of any one file, so it is not among the hashes.
	if c.sum != "" {
		library.Properties = &[]cdx.Property{{Name: "go.sum", Value: c.sum}}
	}
	return library
}

// packageURL is the name by which scanners look up a component's vulnerabilities.
func packageURL(module, version string) string {
	return "pkg:golang/" + module + "@" + strings.ReplaceAll(version, "+", "%2B")
}
