//go:build linux

package main

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/consul-init/consul-init/test/rig"
)

func init() { benchmarks["lint"] = lint }

// lint runs `lint` on manifests and on a Compose file of 5,000 lines, and of 10 and 100 times that.
func lint(tools rig.Tools, args []string) error {
	flags := flag.NewFlagSet("lint", flag.ExitOnError)
	rounds := flags.Int("runs", 5, "runs of each size")
	chartFile := flags.String("chart", "internal/lint/testdata/chart.yaml", "rendered chart, repeated with another namespace each time")
	_ = flags.Parse(args) // it exits on an error
	chart, err := os.ReadFile(*chartFile)
	if err != nil {
		return err
	}
	if err := need("time"); err != nil {
		return err
	}
	// With a Secret in the input lint judges everything twice, which is its slowest case.
	chart = append(chart, "---\nkind: Secret\nmetadata: {name: consul-gossip, namespace: infra}\nstringData: {key: 3Zk9yU0hQm5vR2x8cE1hTw==}\n"...)
	return withNet(func(network *rig.Net) error {
		h, err := network.AddHost("worker-1")
		if err != nil {
			return err
		}
		var sizes []*subject
		for _, input := range []struct {
			unit, head string
			part       func(i int) []byte
		}{
			{"copies of the chart", "", func(i int) []byte { return bytes.ReplaceAll(chart, []byte("infra"), fmt.Append(nil, "team-", i)) }},
			{"Compose services", "services:\n", composeService},
		} {
			for _, lines := range []int{5_000, 50_000, 500_000} {
				stream, each, copies := []byte(input.head), bytes.Count(input.part(0), []byte("\n")), 0
				for ; copies*each < lines; copies++ {
					stream = append(stream, input.part(copies)...)
				}
				path := filepath.Join(h.Dir, fmt.Sprint(len(sizes), ".yaml"))
				if err := os.WriteFile(path, stream, 0o600); err != nil {
					return err
				}
				name := fmt.Sprintf("%d lines, %d %s", copies*each, copies, input.unit)
				sizes = append(sizes, &subject{name: name, argv: []string{tools.ConsulInit, "lint", path}})
			}
		}
		if err := measure(h, *rounds, dataDir(h), sizes...); err != nil {
			return err
		}
		printHeader("Input", "Wall time", "CPU time", "Peak memory", "CPU time and memory, against a tenth of it")
		for i, s := range sizes {
			growth := ""
			if i%3 > 0 {
				ratio := float64(median(s.cpu)) / float64(median(sizes[i-1].cpu))
				growth = fmt.Sprintf("%.1f× and %.1f×", ratio, float64(median(s.resident))/float64(median(sizes[i-1].resident)))
			}
			printRow(s.name, milliseconds(median(s.wall)), milliseconds(median(s.cpu)), mebibytes(median(s.resident)), growth)
		}
		return nil
	})
}

// composeService is an agent of one large cluster, whose first three are its servers.
func composeService(i int) []byte {
	return fmt.Appendf(nil, `  agent-%[1]d:
    image: hashicorp/consul:1.14.11
    hostname: agent-%[1]d
    restart: unless-stopped
    command:
      - agent
      - -server=%[2]t
      - -bootstrap-expect=%[3]d
      - -client=0.0.0.0
      - -retry-join=agent-0
      - -retry-join=agent-1
      - -retry-join=agent-2
    environment:
      CONSUL_BIND_INTERFACE: eth0
      CONSUL_LOCAL_CONFIG: |
        {
          "datacenter": "east",
          "disable_update_check": true
        }
    networks:
      - consul
    ports:
      - "8500"
    volumes:
      - agent-%[1]d:/consul/data
`, i, i < 3, map[bool]int{true: 3}[i < 3])
}
