//go:build linux

package main

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

func init() { benchmarks["members"] = members }

// members measures what gossip costs: reading a member list, and the follow-up.
func members(tools rig.Tools, args []string) error {
	flags := flag.NewFlagSet("members", flag.ExitOnError)
	rounds := flags.Int("runs", 15, "runs of each size of list")
	window := flags.Duration("window", 20*time.Second,
		"time over which the follow-up's queries are counted; 0 leaves it out")
	_ = flags.Parse(args) // it exits on an error
	if err := need("time"); err != nil {
		return err
	}
	err := withNet(func(network *rig.Net) error { return readLists(tools, network, *rounds) })
	if err != nil || *window == 0 {
		return err
	}
	fmt.Println()
	return withNet(func(network *rig.Net) error { return watchFollowUp(tools, network, *window) })
}

// readLists measures the whole of `check`, which reads the list as a start does.
func readLists(tools rig.Tools, network *rig.Net, rounds int) error {
	h, err := network.AddHost("worker-1")
	if err != nil {
		return err
	}
	key := rig.NewKey(32)
	var subjects []*subject
	var peers []*largePool
	for _, size := range []int{5, 500, 5000, 20000} {
		host, err := network.AddHost("peer")
		if err != nil {
			return err
		}
		peer, err := startLargePool(host, key, size)
		if err != nil {
			return err
		}
		defer peer.Shutdown() //nolint:errcheck // it never fails
		argv := []string{
			tools.ConsulInit, "check",
			"--", noConsul, "agent", "-data-dir=" + dataDir(h), "-encrypt=" + key, "-retry-join=" + host.Addr.String(),
		}
		if err := provesRead(h, argv, peer); err != nil {
			return err
		}
		subjects = append(subjects, &subject{name: fmt.Sprint(size), argv: argv})
		peers = append(peers, peer)
	}
	if err := measure(h, rounds, dataDir(h), subjects...); err != nil {
		return err
	}
	printHeader("Members", "Wall time", "CPU", "Peak resident")
	for i, s := range subjects {
		if peers[i].pulls.Load() <= int64(rounds) {
			return errors.New("the measured runs did not ask for the member list")
		}
		printRow(s.name, milliseconds(median(s.wall)), milliseconds(median(s.cpu)), mebibytes(median(s.resident)))
	}
	return nil
}

// provesRead shows that argv reads the list: given the last member's ID as its own, it must name that member.
func provesRead(h *rig.Host, argv []string, peer *largePool) error {
	p, err := h.Start(rig.Command(append(slices.Clone(argv), "-node-id="+madeUpID(peer.lastName))...))
	if err != nil {
		return err
	}
	<-p.Done()
	if !p.Logged(peer.lastName) {
		return fmt.Errorf("check did not find %s among %d members:\n%s", peer.lastName, peer.NumMembers(), p.Output())
	}
	return nil
}
