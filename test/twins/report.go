//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// unplayed stands in for a verdict when the rig itself failed.
const unplayed verdict = "unplayed"

// report prints each result as it comes, and keeps the counts.
type report struct {
	options

	mu      sync.Mutex
	namesOf map[verdict][]string
	// races has the scenarios that were lost at first, and are not worse as a rate.
	races []string
	// neither counts the scenarios in which no twin ended healthy.
	neither           int
	steps, operations int
}

func (r *report) addRun(s scenario, number int, played run) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, p := range played.steps {
		fmt.Printf("         %s, run %d, step %d, %s. Plain: %v. With consul-init: %v.\n",
			s.name, number+1, i+1, s.steps[i].event, p.plain, p.wrapped)
	}
	if played.lost() {
		fmt.Print(lastLines(played.wrappedLogs))
	}
	r.steps += len(played.steps)
	r.operations += played.operations

	if r.logs == "" {
		return nil
	}
	prefix := filepath.Join(r.logs, fmt.Sprintf("%s.%d-", s.name, number+1))
	return errors.Join(
		os.WriteFile(prefix+"plain.log", []byte(played.plainLogs), 0o644),
		os.WriteFile(prefix+"consul-init.log", []byte(played.wrappedLogs), 0o644),
	)
}

func (r *report) conclude(s scenario, runs []run, result verdict, why string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.namesOf[result] = append(r.namesOf[result], s.name)
	fmt.Printf("%-8s %s %s\n", result, s.name, why)
	switch {
	case result == worse || result == unplayed:
		fmt.Printf("         Scenario: %v\n         Replay: %s\n", s, r.replay(s.name))
	case runs[0].lost():
		r.races = append(r.races, s.name)
	case result == same && !runs[0].last().wrapped.healthy:
		r.neither++
	}
}

func (r *report) replay(name string) string {
	command := "go run ./test/twins -logs twins-logs "
	if r.consulInit != "" {
		command += "-consul-init " + r.consulInit + " "
	}
	return command + name
}

// lastLines returns the last few lines that consul-init logged.
func lastLines(logs string) string {
	const most = 4
	var lines []string
	for line := range strings.Lines(logs) {
		if strings.Contains(line, " consul-init: ") {
			lines = append(lines, "         | "+line)
		}
	}
	return strings.Join(lines[max(0, len(lines)-most):], "")
}

func (r *report) printSummary() {
	fmt.Printf("\nSteps played: %d. KV operations judged: %d.\n", r.steps, r.operations)
	fmt.Printf("Better: %d. Same: %d, of which %d ended unhealthy both ways and %d were compared as a rate %v.\n",
		len(r.namesOf[better]), len(r.namesOf[same]), r.neither, len(r.races), r.races)
	fmt.Printf("Worse: %d %v. Unplayed: %d %v.\n",
		len(r.namesOf[worse]), r.namesOf[worse], len(r.namesOf[unplayed]), r.namesOf[unplayed])
}

func (r *report) promiseHeld() bool {
	return len(r.namesOf[worse]) == 0 && len(r.namesOf[unplayed]) == 0
}
