//go:build containers

package image_test

import (
	"debug/buildinfo"
	"debug/elf"
	"io"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/containers/engine"
	"github.com/consul-init/consul-init/test/containers/sandbox"
)

const licenseDir = "usr/share/licenses/consul-init/"

func minimalHoldsOnlyTheBinaryAndLicences(t *testing.T, podman sandbox.Shell) {
	podman = podman.With("IMAGE=" + minimalImage)
	files := strings.Fields(podman.Run(t, `podman export "$(podman create $IMAGE)" | tar -t | grep -v '/$'`))
	want := []string{"consul-init", licenseDir + "LICENSE", licenseDir + "THIRD-PARTY-NOTICES.txt", licenseDir + "sbom.cdx.json"}
	if !slices.Equal(files, want) {
		t.Errorf("the image holds %q, want %q", files, want)
	}
	expect(t, "user", podman.Run(t, `podman image inspect --format '{{.Config.User}}' $IMAGE`), "65532:65532")
}

func imagesCarryTheLicencesOfTheirBinary(t *testing.T, podman sandbox.Shell) {
	for image, binary := range map[string]string{minimalImage: "consul-init", dropInImage: "usr/local/bin/consul-init"} {
		podman.With("IMAGE="+image, "BINARY="+binary, "LICENSES="+licenseDir).Run(t, `
			root=$(podman image mount $IMAGE)
			cmp LICENSE "$root/$LICENSES/LICENSE"
			grep 'Mozilla Public License, version 2.0' "$root/$LICENSES/THIRD-PARTY-NOTICES.txt"
			grep "$(sha256sum < "$root/$BINARY" | cut -c 1-64)" "$root/$LICENSES/sbom.cdx.json"`)
	}
}

func buildArgumentsApply(t *testing.T, podman sandbox.Shell) {
	podman.With("GO="+engine.GoImage, "BASE="+engine.ConsulImage).Run(t, `
		printf 'FROM %s\nENV GOFLAGS=-tags=othergo\n' $GO | podman build --tag other-go -
		printf 'FROM %s\nLABEL base=other\n' $BASE | podman build --tag other-consul -
		podman build --target drop-in --tag custom --build-arg GO_IMAGE=other-go --build-arg CONSUL_IMAGE=other-consul \
			--build-arg VERSION=9.8.7 --build-arg COMMIT=abc1234 .`)

	expect(t, "base", podman.Run(t, `podman image inspect --format '{{.Labels.base}}' custom`), "other")
	version := podman.Run(t, "podman run --rm custom consul-init version")
	if !strings.Contains(version, "9.8.7") || !strings.Contains(version, "abc1234") {
		t.Errorf("the version is %q, want 9.8.7 and abc1234", version)
	}
	build, err := buildinfo.Read(extract(t, podman, "custom", "/usr/local/bin/docker-entrypoint.sh"))
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Contains(build.Settings, debug.BuildSetting{Key: "-tags", Value: "othergo"}) {
		t.Errorf("GO_IMAGE did not build the binary: its settings are %v", build.Settings)
	}
}

func buildsOnlyOnANamedConsul(t *testing.T, podman sandbox.Shell) {
	_, err := podman.Try("podman build --target drop-in .")
	if err == nil || !strings.Contains(err.Error(), "name-your-consul.invalid/with-build-arg") {
		t.Errorf("a build that names no base gave %v", err)
	}
	expect(t, "Consul's version", podman.Run(t, "podman run --rm "+dropInImage+" version"),
		podman.Run(t, "podman run --rm --entrypoint consul "+engine.ConsulImage+" version"))
}

func bothTargetsCrossCompile(t *testing.T, podman sandbox.Shell) {
	// This base has no shell, so the build would also fail on a RUN that needs an emulator.
	podman.With("NATIVE=linux/"+runtime.GOARCH).Run(t, `
		printf 'FROM scratch\nLABEL base=empty\n' | podman build --platform linux/arm64 --tag consul:arm64 -
		podman build --platform linux/arm64 --target drop-in --tag consul-drop-in:dev-arm64 \
			--build-arg CONSUL_IMAGE=consul:arm64 --build-arg BUILDPLATFORM=$NATIVE .`)

	for image, path := range map[string]string{
		"consul-init:dev-arm64":    "/consul-init",
		"consul-drop-in:dev-arm64": "/usr/local/bin/docker-entrypoint.sh",
	} {
		expect(t, image, podman.Run(t, `podman image inspect --format '{{.Architecture}}' `+image), "arm64")
		binary, err := elf.NewFile(extract(t, podman, image, path))
		if err != nil {
			t.Fatal(err)
		}
		expect(t, "the binary in "+image, binary.Machine.String(), elf.EM_AARCH64.String())
	}
}

func extract(t *testing.T, podman sandbox.Shell, image, path string) io.ReaderAt {
	t.Helper()
	return engine.Output(t, podman.With("IMAGE="+image, "FILE="+path), `cp "$(podman image mount $IMAGE)$FILE" "$OUT"`)
}
