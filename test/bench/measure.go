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
	run := func(argv []string) (*os.ProcessState, time.Duration, error) {
		if err := os.RemoveAll(scratch); err != nil {
			return nil, 0, err
		}
		start := time.Now()
		p, err := h.Start(rig.Command(argv...))
		if err != nil {
			return nil, 0, err
		}
		if !p.State().Success() {
			return nil, 0, fmt.Errorf("%.200q failed: %.2000s", argv, p.Output())
		}
		return p.State(), time.Since(start), nil
	}
	for range rounds {
		for _, s := range subjects {
			state, wall, err := run(s.argv)
			if err != nil {
				return err
			}
			// A child's peak starts from its parent's, so a small parent must take it.
			if _, _, err := run(slices.Concat([]string{"time", "-f", "%M", "-o", report}, s.argv)); err != nil {
				return err
			}
			text, _ := os.ReadFile(report)
			kibibytes, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
			if err != nil {
				return fmt.Errorf("GNU time is needed: %w", err)
			}
			s.wall, s.cpu, s.resident = append(s.wall, wall), append(s.cpu, state.UserTime()+state.SystemTime()), append(s.resident, kibibytes<<10)
		}
	}
	return nil
}

// noConsul stands in for Consul where `check` is measured, so that it does not run `consul validate`.
const noConsul = "true"
