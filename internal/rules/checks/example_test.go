package checks_test

import (
	"fmt"

	"github.com/consul-init/consul-init/internal/gather/onhost"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/checks"
)

// An agent is judged on a made-up Machine, with no disk and no network.
func Example() {
	files := new(machine.Memory).Add("/config/server.hcl", "server = true\nbootstrap_expect = 4\ndata_dir = \"/data\"")
	pod := machine.MadeUp(files, nil, &machine.Unknown{Why: "is known only in the cluster"})
	command := []string{"-config-dir=/config", "-retry-join=consul", "-encrypt=" + machine.Placeholder("a Secret")}

	facts, err := onhost.ReadFacts(pod, agent.Request{Command: command})
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, f := range checks.Local(agent.Decide(facts)) {
		if f.Check == "gossip-key" || f.Code != "" {
			fmt.Println(f.Status, f)
		}
	}
	// Output:
	// skip gossip-key: could not check: the key is known only where the agent runs (from -encrypt)
	// warn bootstrap: 4 servers, an even count, survive no more failures than 3 (from /config/server.hcl)
}
