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
	chartFile := flags.String("chart", "internal/lint/testdata/chart.yaml",
		"rendered chart, repeated with another namespace each time")
	_ = flags.Parse(args) // it exits on an error
	chart, err := os.ReadFile(*chartFile)
	if err != nil {
		return err
	}
	if err := need("time"); err != nil {
		return err
	}
	chart = append(chart, gossipSecret...)
	chartCopy := func(i int) []byte { return bytes.ReplaceAll(chart, []byte("infra"), fmt.Append(nil, "team-", i)) }
	inputs := []lintInput{
		{unit: "copies of the chart", part: chartCopy},
		{unit: "Compose services", head: "services:\n", part: composeService},
	}

	return withNet(func(network *rig.Net) error {
		h, err := network.AddHost("worker-1")
		if err != nil {
			return err
		}
		var sizes []*subject
		for _, input := range inputs {
			for _, lines := range lintLines {
				name, text := input.ofLength(lines)
				path := filepath.Join(h.Dir, fmt.Sprint(len(sizes), ".yaml"))
				if err := os.WriteFile(path, text, 0o600); err != nil {
					return err
				}
				sizes = append(sizes, &subject{name: name, argv: []string{tools.ConsulInit, "lint", path}})
			}
		}
		if err := measure(h, *rounds, dataDir(h), sizes...); err != nil {
			return err
		}
		printGrowth(sizes)
		return nil
	})
}

var lintLines = []int{5_000, 50_000, 500_000}

// With a Secret in the input lint judges everything twice, which is its slowest case.
const gossipSecret = `---
kind: Secret
metadata: {name: consul-gossip, namespace: infra}
stringData: {key: 3Zk9yU0hQm5vR2x8cE1hTw==}
`

// lintInput is a file that grows by repeating one part.
type lintInput struct {
	// unit is what the parts are called in the table.
	unit string
	head string
	part func(i int) []byte
}

// ofLength returns a text of at least so many lines, and its name in the table.
func (input lintInput) ofLength(lines int) (name string, text []byte) {
	linesPerPart := bytes.Count(input.part(0), []byte("\n"))
	parts := (lines + linesPerPart - 1) / linesPerPart
	text = []byte(input.head)
	for i := range parts {
		text = append(text, input.part(i)...)
	}
	return fmt.Sprintf("%d lines, %d %s", parts*linesPerPart, parts, input.unit), text
}

// printGrowth takes the subjects of each input in the order of lintLines.
func printGrowth(sizes []*subject) {
	printHeader("Input", "Wall time", "CPU time", "Peak memory", "CPU time and memory, against a tenth of it")
	for i, s := range sizes {
		growth := ""
		if i%len(lintLines) > 0 {
			tenth := sizes[i-1]
			cpu := float64(median(s.cpu)) / float64(median(tenth.cpu))
			memory := float64(median(s.resident)) / float64(median(tenth.resident))
			growth = fmt.Sprintf("%.1f× and %.1f×", cpu, memory)
		}
		printRow(s.name, milliseconds(median(s.wall)), milliseconds(median(s.cpu)), mebibytes(median(s.resident)), growth)
	}
}

// composeService is an agent of one large cluster, whose first three are its servers.
func composeService(i int) []byte {
	isServer := i < 3
	expect := 0
	if isServer {
		expect = 3
	}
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
`, i, isServer, expect)
}
