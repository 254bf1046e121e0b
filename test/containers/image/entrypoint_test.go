//go:build containers

package image_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/consul-init/consul-init/test/containers/engine"
	"github.com/consul-init/consul-init/test/containers/sandbox"
)

const noUpdateCheck = `--env CONSUL_LOCAL_CONFIG='{"disable_update_check": true}' `

func dropsRoot(t *testing.T, podman sandbox.Shell) {
	agent := inside(podman, "consul")
	agent.expectProperStart(t)
	expect(t, "the agent's capabilities", agent.agentStatus(t, "CapEff"), "0000000000000000")
	expect(t, "files that are not the agent's", agent.run(t, "find /consul/data /consul/config ! -user consul"), "")

	log := podman.Run(t, "podman stop consul; podman logs consul 2>&1")
	if !strings.Contains(log, "signal=terminated") {
		t.Error("SIGTERM did not reach the agent")
	}
}

func startsWithoutRoot(t *testing.T, podman sandbox.Shell) {
	agent := inside(podman, "consul-locked")
	agent.expectProperStart(t)
	refusal := agent.run(t, "touch /consul/config/x 2>&1 || true")
	expect(t, "the config directory", refusal, "touch: /consul/config/x: Read-only file system")
}

func defaultsToDevAgent(t *testing.T, podman sandbox.Shell) {
	podman.Run(t, "podman run --detach --name dev "+noUpdateCheck+dropInImage)
	agent := inside(podman, "dev")
	agent.awaitLeader(t)
	agent.expectAgentUnderDumbInit(t)
	mode := agent.run(t, `wget -qO- "http://$(hostname -i):8500/v1/agent/self" | grep -o '"DevMode": *[a-z]*' | tr -d ' '`)
	expect(t, "dev mode", mode, `"DevMode":true`)
}

func keepsGroupsAndBindsLowPorts(t *testing.T, podman sandbox.Shell) {
	podman.Run(t, `podman run --detach --name grouped --group-add 4242 --env CONSUL_ALLOW_PRIVILEGED_PORTS=yes `+
		`--sysctl net.ipv4.ip_unprivileged_port_start=1024 `+noUpdateCheck+dropInImage+
		` agent -server -bootstrap-expect=1 -dns-port=53`)
	agent := inside(podman, "grouped")
	agent.awaitLeader(t)
	agent.expectProperStart(t)
	groups := strings.Fields(agent.agentStatus(t, "Groups"))
	if !slices.Contains(groups, "4242") || slices.Contains(groups, "0") {
		t.Errorf("the agent's groups are %v, want 4242 and not 0", groups)
	}
	expect(t, "the owner of port 53", agent.run(t, `awk '$2 == "0100007F:0035" {print $8}' /proc/net/udp`), "100")
}

// The stand-in for the UBI image has its user, and is given the flags that its script would add.
func keepsTheDataOfTheUBIImage(t *testing.T, podman sandbox.Shell) {
	podman = podman.With("BASE="+engine.ConsulImage, "AGENT=agent -server -bootstrap-expect=1 -node=ubi -bind=127.0.0.1")
	const run = "podman run --volume ubi-data:/consul/data "
	podman.Run(t, `printf 'FROM %s\nUSER 100\n' $BASE | podman build --tag ubi -
		podman build --target drop-in --tag ubi-drop-in --build-arg CONSUL_IMAGE=ubi .
		`+run+`--detach --name before --env CONSUL_DATA_DIR=/consul/moved --entrypoint consul ubi \
			$AGENT -data-dir=/consul/data -hcl disable_update_check=true`)
	podman.Await(t, time.Minute, "podman exec before consul kv put kept yes")
	podman.Run(t, "podman stop before")

	refusal := podman.Run(t, run+"--rm --timeout 20 --env CONSUL_DATA_DIR=/consul/moved "+noUpdateCheck+
		`ubi-drop-in $AGENT 2>&1 || echo "exit $?"`)
	if !strings.HasSuffix(refusal, "exit 78") || !strings.Contains(refusal, "/consul/data holds a server's raft state") {
		t.Errorf("with CONSUL_DATA_DIR it says:\n%s", refusal)
	}

	podman.Run(t, run+"--detach --name after "+noUpdateCheck+"ubi-drop-in $AGENT")
	agent := inside(podman, "after")
	agent.awaitLeader(t)
	agent.expectProperStart(t)
	expect(t, "the stored key", agent.run(t, "consul kv get kept"), "yes")
}

func passesOtherCommandsOn(t *testing.T, podman sandbox.Shell) {
	run := "podman run --rm " + dropInImage
	for _, arguments := range []string{"version", "--version", "consul version"} {
		if out := podman.Run(t, run+" "+arguments); !strings.HasPrefix(out, "Consul v") {
			t.Errorf("%s printed %q, want Consul's version", arguments, out)
		}
	}
	expect(t, "a shell's user and exit code", podman.Run(t, run+" sh -c 'id -u; exit 7' || echo $?"), "0\n7")
}

func reportsBadInput(t *testing.T, podman sandbox.Shell) {
	for _, test := range []struct{ options, exitCode, cause string }{
		{options: "--network none --env CONSUL_BIND_INTERFACE=eth0", exitCode: "78", cause: "eth0"},
		{options: "--env CONSUL_LOCAL_CONFIG={", exitCode: "78", cause: "CONSUL_LOCAL_CONFIG"},
		{options: "--user 100:1000 --read-only --env CONSUL_LOCAL_CONFIG={}", exitCode: "73", cause: "/consul/config"},
	} {
		terminationLog := filepath.Join(t.TempDir(), "termination-log")
		exitCode := podman.With("LOG="+terminationLog).Run(t, `
			install --mode 666 /dev/null "$LOG"
			podman run --rm --timeout 20 --volume "$LOG:/dev/termination-log" `+test.options+" "+dropInImage+
			` agent -hcl 'disable_update_check = true' || echo $?`)
		expect(t, "the exit code with "+test.options, exitCode, test.exitCode)
		message, err := os.ReadFile(terminationLog)
		if err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(string(message), test.cause) {
			t.Errorf("with %s the termination message is %q, which lacks %q", test.options, message, test.cause)
		}
	}
}
