//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// unplayed stands in for a verdict when the rig itself failed.
const unplayed verdict = "unplayed"

// report prints each result as it comes, and keeps the counts.
type report struct {
	options

	mu      sync.Mutex
	seedsOf map[verdict][]uint64
	// rerun has the seeds that were played again.
	rerun []uint64
	// neither counts the scenarios in which no twin ended healthy.
	neither int
}

// add takes the result of one run of s, and says whether to play it again.
func (r *report) add(s scenario, run int, p pair, err error) (again bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	result, why := p.judge()
	if err = errors.Join(err, r.saveLogs(s.seed, run, p)); err != nil {
		result, why = unplayed, err.Error()
	}
	fmt.Printf("%-6s seed %d, %s. Plain: %v. With consul-init: %v.\n", result, s.seed, s.event, p.plain, p.wrapped)
	failed := result == worse || result == unplayed
	if failed {
		fmt.Printf("       Why: %s\n       Scenario: %v\n%s       Replay: %s\n", why, s, lastWords(p.wrapped.logs), r.replay(s.seed))
	}
	if failed && run < r.reruns {
		if run == 0 {
			r.rerun = append(r.rerun, s.seed)
		}
		fmt.Println("       It is played again, to rule out a busy machine.")
		return true
	}
	r.seedsOf[result] = append(r.seedsOf[result], s.seed)
	if result == same && !p.wrapped.healthy {
		r.neither++
	}
	return false
}

func (r *report) replay(seed uint64) string {
	command := fmt.Sprintf("go run ./test/twins -count 1 -seed %d -logs twins-logs", seed)
	if r.consulInit != "" {
		command += " -consul-init " + r.consulInit
	}
	return command
}

// lastWords returns the last few lines that consul-init logged.
func lastWords(logs string) string {
	const most = 4
	var lines []string
	for line := range strings.Lines(logs) {
		if strings.Contains(line, " consul-init: ") {
			lines = append(lines, "       | "+line)
		}
	}
	return strings.Join(lines[max(0, len(lines)-most):], "")
}

func (r *report) saveLogs(seed uint64, run int, p pair) error {
	if r.logs == "" {
		return nil
	}
	prefix := filepath.Join(r.logs, fmt.Sprintf("%d.%d-", seed, run))
	return errors.Join(os.WriteFile(prefix+"plain.log", []byte(p.plain.logs), 0o644), os.WriteFile(prefix+"consul-init.log", []byte(p.wrapped.logs), 0o644))
}

// summarize reports whether the promise held.
func (r *report) summarize() bool {
	failed := slices.Sorted(slices.Values(slices.Concat(r.seedsOf[worse], r.seedsOf[unplayed])))
	cleared := slices.DeleteFunc(slices.Sorted(slices.Values(r.rerun)), func(seed uint64) bool { return slices.Contains(failed, seed) })
	fmt.Printf("\nBetter: %d. Same: %d, of which %d ended unhealthy both ways. Worse: %d. Unplayed: %d.\n",
		len(r.seedsOf[better]), len(r.seedsOf[same]), r.neither, len(r.seedsOf[worse]), len(r.seedsOf[unplayed]))
	fmt.Printf("Played again: %d, of which %d then passed %v.\n", len(r.rerun), len(cleared), cleared)
	if len(failed) > 0 {
		fmt.Printf("Failed seeds: %v\n", failed)
	}
	return len(failed) == 0
}
