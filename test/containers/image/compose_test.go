//go:build containers

package image_test

import (
	"strings"
	"testing"
	"time"

	"github.com/consul-init/consul-init/test/containers/sandbox"
)

func composeFormsACluster(t *testing.T, podman sandbox.Shell, commands string) {
	podman.With("COMPOSE="+sandbox.Program(t, "docker-compose")).Run(t, `ln -s "$COMPOSE" /run/bin/docker-compose`)
	podman = podman.With("DOCKER_HOST=unix:///run/podman.sock")
	podman.Daemon(t, "podman-service", `podman system service --time=0 "$DOCKER_HOST"`)
	podman.Await(t, time.Minute, "test -S /run/podman.sock")

	podman.Run(t, commands)

	expect(t, "the job's exit code", podman.Run(t, "timeout 60 podman wait consul-app-1"), "0")
	client := inside(podman, "consul-client-1")
	expect(t, "the job's key", client.run(t, "consul kv get example-app/started"), "yes")
	members := client.run(t, `consul members | awk '$3 == "alive" {print $1}' | sort | xargs`)
	expect(t, "live members", members, "client server-1 server-2 server-3")
	for _, agent := range []string{"client", "server-1"} {
		_, err := podman.Try("podman exec consul-server-2-1 consul keyring -list -http-addr=" + agent + ":8500")
		if err == nil || !strings.Contains(err.Error(), "connection refused") {
			t.Errorf("asking %s for the key from another container gave %v", agent, err)
		}
	}
	expect(t, "gossip", client.run(t, "consul info | grep -o 'encrypted = .*'"), "encrypted = true")
}
