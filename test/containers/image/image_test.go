//go:build containers

// Package image_test builds the Dockerfile and runs its images, by the commands in docs/containers.md.
package image_test

import (
	"testing"

	"github.com/consul-init/consul-init/test/containers/engine"
	"github.com/consul-init/consul-init/test/containers/manual"
	"github.com/consul-init/consul-init/test/containers/sandbox"
)

// The tags that the page gives.
const (
	dropInImage  = "consul-drop-in:dev"
	minimalImage = "consul-init:dev"
)

func TestImages(t *testing.T) {
	page := manual.Open(t, "containers.md")
	podman := engine.Start(t)
	podman.Run(t, page.Commands(t, "Build the images"))

	for _, test := range []struct {
		name     string
		run      func(*testing.T, sandbox.Shell)
		commands string
	}{
		{name: "minimal holds only the binary and licences", run: minimalHoldsOnlyTheBinaryAndLicences},
		{name: "licences", run: imagesCarryTheLicencesOfTheirBinary},
		{name: "build arguments", run: buildArgumentsApply},
		{name: "no default Consul", run: buildsOnlyOnANamedConsul},
		{name: "after the UBI image", run: keepsTheDataOfTheUBIImage},
		{name: "arm64", run: bothTargetsCrossCompile, commands: page.Commands(t, "Build for another platform")},
		{name: "drops root", run: dropsRoot, commands: page.Commands(t, "Run an agent")},
		{name: "without root", run: startsWithoutRoot, commands: page.Commands(t, "Run without root")},
		{name: "default command", run: defaultsToDevAgent},
		{name: "groups and low ports", run: keepsGroupsAndBindsLowPorts},
		{name: "other commands", run: passesOtherCommandsOn},
		{name: "bad input", run: reportsBadInput},
		{name: "chart", run: startsAsTheChartDoes},
	} {
		t.Run(test.name, func(t *testing.T) {
			removeContainersAfter(t, podman)
			podman.Run(t, test.commands)
			test.run(t, podman)
		})
	}
	composeCommands := page.Commands(t, "Start a cluster with Compose")
	t.Run("compose", func(t *testing.T) {
		removeContainersAfter(t, podman)
		composeFormsACluster(t, podman, composeCommands)
	})
	page.RequireAllTaken(t)
}

func removeContainersAfter(t *testing.T, podman sandbox.Shell) {
	t.Helper()
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(podman.Run(t, `for name in $(podman ps --all --format '{{.Names}}'); do
				echo "--- $name"; podman logs --tail 40 "$name" 2>&1; done`))
		}
		podman.Run(t, "podman rm --ignore --force --time 0 consul-app-1; podman rm --all --force --volumes --time 0")
	})
}

func expect(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}
