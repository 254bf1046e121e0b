//go:build containers

package image_test

import (
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/containers/sandbox"
)

// container is a running agent, seen from inside.
type container struct {
	podman sandbox.Shell
}

func inside(podman sandbox.Shell, name string) container {
	return container{podman: podman.With("NAME=" + name)}
}

func (c container) run(t *testing.T, script string) string {
	t.Helper()
	return c.podman.With("SCRIPT="+script).Run(t, `podman exec $NAME sh -ec "$SCRIPT"`)
}

func (c container) awaitLeader(t *testing.T) {
	t.Helper()
	c.run(t, "consul-init wait --timeout=1m")
}

// agentStatus returns a field of the agent's /proc/PID/status, with single spaces.
func (c container) agentStatus(t *testing.T, field string) string {
	t.Helper()
	return strings.Join(strings.Fields(c.run(t, `sed -n 's/^`+field+`://p' /proc/$(pidof consul)/status`)), " ")
}

func (c container) expectAgentUnderDumbInit(t *testing.T) {
	t.Helper()
	expect(t, "PID 1", c.run(t, "cat /proc/1/comm"), "dumb-init")
	expect(t, "the agent's parent", c.agentStatus(t, "PPid"), "1")
}

// expectProperStart requires that consul-init prepared the agent, and that it runs as the consul user under dumb-init.
func (c container) expectProperStart(t *testing.T) {
	t.Helper()
	c.expectAgentUnderDumbInit(t)
	expect(t, "the agent's user IDs", c.agentStatus(t, "Uid"), "100 100 100 100")
	expect(t, "the agent's group IDs", c.agentStatus(t, "Gid"), "1000 1000 1000 1000")
	expect(t, "the generated config", c.run(t, "stat -c '%a %u' /consul/data/consul-init/agent.json"), "600 100")
}
