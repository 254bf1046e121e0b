//go:build linux

package main

import (
	"flag"
	"fmt"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/rig"
)

func init() { benchmarks["probe"] = probeAsTheLogGrows }

// loggedServer is a cluster of one under ACLs, and the CPU time of each probe beside it.
type loggedServer struct {
	host      *rig.Host
	megabytes int
	cpu       []time.Duration
}

// probeAsTheLogGrows measures `probe --voter` with no token, which reads the raft log.
func probeAsTheLogGrows(tools rig.Tools, args []string) error {
	flags := flag.NewFlagSet("probe", flag.ExitOnError)
	probes := flags.Int("probes", 40, "probes to repeat beside each server")
	valueSize := flags.Int("value", 500_000, "bytes in each entry of the log")
	_ = flags.Parse(args) // it exits on an error

	return withNet(func(network *rig.Net) error {
		short := &loggedServer{megabytes: 6}
		long := &loggedServer{megabytes: 600}
		servers := []*loggedServer{short, long}
		for _, s := range servers {
			if err := s.start(tools, network, *valueSize); err != nil {
				return err
			}
		}
		// They take turns, so that a busy moment hits them alike.
		for range 1 + *probes {
			for _, s := range servers {
				if err := s.probe(tools); err != nil {
					return err
				}
			}
		}

		printHeader("Log", "CPU of the first probe", "Of a repeated one", "Against 6 MB")
		for _, s := range servers {
			printRow(fmt.Sprint(s.megabytes, " MB"), milliseconds(s.cpu[0]), milliseconds(s.repeated()),
				ratio(s.repeated(), short.repeated()))
		}
		if long.repeated() > 2*short.repeated() {
			return fmt.Errorf("a probe takes over twice the CPU at %d MB", long.megabytes)
		}
		return nil
	})
}

func (s *loggedServer) start(tools rig.Tools, network *rig.Net, valueSize int) error {
	const token = "0d9c6f3e-52a1-4b7c-8e14-7a3f5b2c9d60"
	const acl = `-hcl=primary_datacenter = "dc1"
		acl { enabled = true, default_policy = "deny", tokens { master = %[1]q, agent = %[1]q } }`
	host, err := network.AddHost(fmt.Sprint("server-", s.megabytes))
	if err != nil {
		return err
	}
	s.host = host
	_, err = host.Start(rig.Command(tools.Consul, "agent", "-server", "-bootstrap", "-client=0.0.0.0", "-log-level=err",
		"-data-dir="+dataDir(host), "-hcl=disable_update_check=true", fmt.Sprintf(acl, token)))
	if err != nil {
		return err
	}

	kv := network.Agent(host).KV()
	for i := range s.megabytes * 1_000_000 / valueSize {
		pair := &api.KVPair{Key: fmt.Sprint(i % 10), Value: make([]byte, valueSize)}
		err := rig.Until(time.Minute, func() error {
			_, err := kv.Put(pair, &api.WriteOptions{Token: token})
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *loggedServer) probe(tools rig.Tools) error {
	argv := []string{tools.ConsulInit, "probe", "--voter", "--timeout=20s", "--state-file=" + s.host.Dir + "/ready"}
	_, cpu, err := runOnce(s.host, "", argv)
	s.cpu = append(s.cpu, cpu)
	return err
}

func (s *loggedServer) repeated() time.Duration { return median(s.cpu[1:]) }
