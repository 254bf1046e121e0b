//go:build containers

package image_test

import (
	"testing"

	"github.com/consul-init/consul-init/test/containers/manual"
	"github.com/consul-init/consul-init/test/containers/sandbox"
)

func startsAsTheChartDoes(t *testing.T, podman sandbox.Shell) {
	image := podman.With("HELM="+sandbox.Program(t, "helm")).Run(t,
		`"$HELM" template --values deploy/helm/values.yaml test/containers/k8s/testdata/chart | sed -n 's/^ *image: //p' | uniq`)
	podman.In(manual.Repository(t)+"/test/containers/image/testdata/chart-pods").With("IMAGE="+image).Run(t, ". ./start.sh")

	server := inside(podman, "shop-consul-server-0")
	client := inside(podman, "shop-consul-client")
	for _, agent := range []container{server, client} {
		agent.awaitLeader(t)
		agent.expectProperStart(t)
	}
	expect(t, "the UUID version of the client's derived node ID", client.run(t, "cut -c 15 /consul/data/node-id"), "5")
}
