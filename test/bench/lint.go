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

// lint runs `lint` on a stream of 5,000 lines, and of 10 and 100 times that.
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
		for _, lines := range []int{5_000, 50_000, 500_000} {
			var stream []byte
			each, copies := bytes.Count(chart, []byte("\n")), 0
			for ; copies*each < lines; copies++ {
				stream = append(stream, bytes.ReplaceAll(chart, []byte("infra"), fmt.Append(nil, "team-", copies))...)
			}
			path := filepath.Join(h.Dir, fmt.Sprint(lines, ".yaml"))
			if err := os.WriteFile(path, stream, 0o600); err != nil {
				return err
			}
			name := fmt.Sprintf("%d lines, %d copies of the chart", copies*each, copies)
			sizes = append(sizes, &subject{name: name, argv: []string{tools.ConsulInit, "lint", path}})
		}
		if err := measure(h, *rounds, dataDir(h), sizes...); err != nil {
			return err
		}
		printHeader("Input", "Wall time", "CPU time", "Peak memory")
		for _, s := range sizes {
			printRow(s.name, milliseconds(median(s.wall)), milliseconds(median(s.cpu)), mebibytes(median(s.resident)))
		}
		return nil
	})
}
