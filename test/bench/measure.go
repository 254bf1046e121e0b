//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

// subject is a command to measure.
type subject struct {
	name string
	argv []string
	// binary is the program whose size is reported, if any.
	binary string

	wall, cpu []time.Duration
	resident  []int64
}

// measure runs the subjects by turns, so that a busy moment hits them alike.
// Before each run it removes scratch.
func measure(h *rig.Host, rounds int, scratch string, subjects ...*subject) error {
	report := filepath.Join(h.Dir, "resident")
	for range rounds {
		for _, s := range subjects {
			wall, cpu, err := runOnce(h, scratch, s.argv)
			if err != nil {
				return err
			}
			// Memory gets a run of its own, so that GNU time adds nothing to the times.
			if _, _, err := runOnce(h, scratch, underTime(report, s.argv...)); err != nil {
				return err
			}
			peak, err := readPeak(report)
			if err != nil {
				return err
			}
			s.wall = append(s.wall, wall)
			s.cpu = append(s.cpu, cpu)
			s.resident = append(s.resident, peak)
		}
	}
	return nil
}

func runOnce(h *rig.Host, scratch string, argv []string) (wall, cpu time.Duration, err error) {
	if err := os.RemoveAll(scratch); err != nil {
		return 0, 0, err
	}
	start := time.Now()
	p, err := h.Start(rig.Command(argv...))
	if err != nil {
		return 0, 0, err
	}
	if !p.State().Success() {
		return 0, 0, fmt.Errorf("%.200q failed: %.2000s", argv, p.Output())
	}
	return time.Since(start), cpuTime(p), nil
}

// cpuTime waits for p to end.
func cpuTime(p *rig.Process) time.Duration {
	state := p.State()
	return state.UserTime() + state.SystemTime()
}

// underTime has GNU time write a command's peak resident size to report.
// A child's peak starts from its parent's, so this large process cannot be the parent.
func underTime(report string, argv ...string) []string {
	return slices.Concat([]string{"time", "-f", "%M", "-o", report}, argv)
}

// readPeak returns the figure in a report of underTime, in bytes.
func readPeak(report string) (int64, error) {
	data, err := os.ReadFile(report)
	if err != nil {
		return 0, fmt.Errorf("GNU time is needed: %w", err)
	}
	// If the command failed, a line about that comes first.
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	kibibytes, err := strconv.ParseInt(lines[len(lines)-1], 10, 64)
	if err != nil {
		return 0, fmt.Errorf("GNU time is needed: %w", err)
	}
	return kibibytes << 10, nil
}

// noConsul stands in for Consul where consul-init alone is measured: `check` then runs
// no `consul validate`, and the figures of `run` end at the exec.
const noConsul = "true"
