package bootstrap_test

import (
	"context"
	"fmt"

	"github.com/consul-init/consul-init/bootstrap"
	"github.com/consul-init/consul-init/nodeid"
)

func ExampleCheck() {
	report, err := bootstrap.Check(context.Background(), bootstrap.Options{
		Command:    []string{"consul", "agent", "-node=worker-1", "-data-dir=/consul/data", "-encrypt=$(GOSSIP_KEY)"},
		Offline:    true,
		NodeIDMode: nodeid.ModeDerive,
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, finding := range report.Findings {
		if finding.Status == bootstrap.StatusFail {
			fmt.Println(finding)
		}
	}
	fmt.Println(report.NodeID.Value)
	// Output:
	// gossip-key: the key is a variable that was not expanded (from -encrypt)
	// 55c9f142-274f-51a2-9aa3-52b87cae2e2a
}
