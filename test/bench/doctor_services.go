//go:build linux

package main

import (
	"fmt"
	"syscall"
	"time"

	"github.com/hashicorp/consul/api"
)

// timeServices times doctor beside a client with 100 and with 1,000 services, each with a check. Then all servers hang.
func (c threeServers) timeServices(runs int) error {
	h, err := c.addClient()
	if err != nil {
		return err
	}

	var costs []time.Duration
	registered := 0
	for _, services := range []int{100, 1000} {
		for ; registered < services; registered++ {
			service := api.AgentServiceRegistration{Name: fmt.Sprint("shop-", registered), Check: &api.AgentServiceCheck{TTL: "24h"}}
			if err := c.network.Agent(h).Agent().ServiceRegister(&service); err != nil {
				return err
			}
		}

		want := fmt.Sprintf("the catalog has its node, %d services and %d checks", services, services)
		cost, err := c.time(h, fmt.Sprint("A client with ", services, " services"), runs, want)
		if err != nil {
			return err
		}
		costs = append(costs, cost)
	}
	printRow("1,000 services against 100", "", "", ratio(costs[1], costs[0])+" times", "")

	for _, p := range c.processes {
		p.Signal(syscall.SIGSTOP)
	}
	_, err = c.time(h, "That client, and every server hangs", runs, `leader +FAILS`)
	return err
}
