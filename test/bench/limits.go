//go:build linux

package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"github.com/consul-init/consul-init/test/rig"
)

func init() { benchmarks["limits"] = limits }

// limits runs `check` on inputs of the usual size, and of 10 and 100 times that.
func limits(tools rig.Tools, args []string) error {
	flags := flag.NewFlagSet("limits", flag.ExitOnError)
	rounds := flags.Int("runs", 7, "runs of each size")
	_ = flags.Parse(args) // it exits on an error
	if err := need("time"); err != nil {
		return err
	}
	return withNet(func(network *rig.Net) error {
		h, err := network.AddHost("worker-1")
		if err != nil {
			return err
		}
		network.DNS.Serve(func(rig.Query) rig.Reply { return rig.Reply{Addrs: []netip.Addr{network.Hub.Addr}} })
		printHeader("Input", "Usual", "10 times", "100 times")
		for _, input := range configInputs {
			if err := input.printRow(tools, h, *rounds); err != nil {
				return err
			}
		}
		return nil
	})
}

// configInput is one way in which a config can be large.
type configInput struct {
	name  string
	usual int
	write func(dir string, count int) error
}

var configInputs = []configInput{
	{name: "50 config files", usual: 50, write: manyFiles},
	{name: "200 services in one HCL file", usual: 200, write: largeHCL},
	{name: "200 services in one JSON file", usual: 200, write: largeJSON},
	{name: "10 peer names", usual: 10, write: manyPeers},
}

func (input configInput) printRow(tools rig.Tools, h *rig.Host, rounds int) error {
	var sizes []*subject
	for _, factor := range []int{1, 10, 100} {
		dir, err := os.MkdirTemp(h.Dir, "config")
		if err != nil {
			return err
		}
		if err := input.write(dir, input.usual*factor); err != nil {
			return err
		}
		sizes = append(sizes, &subject{argv: []string{
			tools.ConsulInit, "check", "--strict",
			"--", noConsul, "agent", "-data-dir=" + dataDir(h), "-config-dir=" + dir,
		}})
	}
	if err := measure(h, rounds, dataDir(h), sizes...); err != nil {
		return err
	}

	cells := []string{input.name}
	for _, s := range sizes {
		cells = append(cells, milliseconds(median(s.cpu))+", "+mebibytes(median(s.resident)))
	}
	printRow(cells...)
	return nil
}

const serviceHCL = `services {
  name = "web-%d"
  port = 8080
  tags = ["a", "b"]
  check {
    tcp = "localhost:8080"
    interval = "10s"
  }
}
`

func manyFiles(dir string, count int) error {
	for i := range count {
		path := filepath.Join(dir, fmt.Sprint(i, ".hcl"))
		if err := os.WriteFile(path, fmt.Appendf(nil, serviceHCL, i), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func largeHCL(dir string, count int) error {
	var text []byte
	for i := range count {
		text = fmt.Appendf(text, serviceHCL, i)
	}
	return os.WriteFile(filepath.Join(dir, "all.hcl"), text, 0o600)
}

func largeJSON(dir string, count int) error {
	const service = `{"name": "web", "port": 8080, "tags": ["a", "b"], "check": {"tcp": "localhost:8080", "interval": "10s"}}`
	text := `{"services": [` + strings.Repeat(service+",\n", count-1) + service + "]}"
	return os.WriteFile(filepath.Join(dir, "all.json"), []byte(text), 0o600)
}

func manyPeers(dir string, count int) error {
	var names []string
	for i := range count {
		names = append(names, fmt.Sprintf("server-%d.%s", i, serviceName))
	}
	data, err := json.Marshal(map[string][]string{"retry_join": names})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "peers.json"), data, 0o600)
}
