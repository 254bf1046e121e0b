//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

// report prints each result as it comes, and keeps the counts.
type report struct {
	options
	began time.Time

	mu                       sync.Mutex
	namesOf                  map[verdict][]string
	concluded                int
	plays, steps, operations int
	// neither counts the first plays in which no twin ended healthy.
	neither int
}

// addRun takes a scenario's play with that number, counted from 1, and the error that cut it short.
func (r *report) addRun(s scenario, number int, against opponent, played run, failure error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, p := range played.steps {
		fmt.Printf("    %s, play %d, step %d, %s. The %s twin: %v. With consul-init: %v.\n",
			s.name, number, i+1, s.steps[i].event, against, p.plain, p.wrapped)
		if number == 1 && !p.plain.healthy && !p.wrapped.healthy {
			r.neither++
		}
	}
	if failure != nil {
		fmt.Printf("    %s, play %d failed: %v\n", s.name, number, failure)
	}
	if played.lost() {
		fmt.Print(lastLines(played.wrappedLogs))
	}
	r.plays++
	r.steps += len(played.steps)
	r.operations += played.operations

	worthKeeping := number == 1 || failure != nil || played.troubled()
	if r.logs == "" || !worthKeeping {
		return nil
	}
	prefix := filepath.Join(r.logs, fmt.Sprintf("%s.%d-", s.name, number))
	return errors.Join(
		os.WriteFile(prefix+string(against)+".log", []byte(played.plainLogs), 0o644),
		os.WriteFile(prefix+"consul-init.log", []byte(played.wrappedLogs), 0o644),
	)
}

func (r *report) conclude(s scenario, f finding) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.namesOf[f.verdict] = append(r.namesOf[f.verdict], s.name)
	r.concluded++
	fmt.Printf("%-8s %s (%d of %d, at %v) %s\n",
		f.verdict, s.name, r.concluded, len(r.scenarios), time.Since(r.began).Round(time.Second), f.why)
	if f.verdict != better && f.verdict != same {
		fmt.Printf("    Scenario: %v\n    Replay: %s\n", s, r.replay(s.name))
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
			lines = append(lines, "    | "+line)
		}
	}
	return strings.Join(lines[max(0, len(lines)-most):], "")
}

func (r *report) printSummary() {
	fmt.Printf("\nPlays: %d. Steps: %d. KV operations judged: %d.\n", r.plays, r.steps, r.operations)
	fmt.Printf("Time: %v. CPU: %v in the agents, and %v in the rig.\n",
		time.Since(r.began).Round(time.Second), cpuTime(syscall.RUSAGE_CHILDREN), cpuTime(syscall.RUSAGE_SELF))
	fmt.Printf("Better: %d. Same: %d. Unhealthy both ways: %d.\n", len(r.namesOf[better]), len(r.namesOf[same]), r.neither)
	r.printNames("Losses that the rule for empty disks cannot prevent", unpreventable)
	r.printNames("Consul's races", race)
	r.printNames(fmt.Sprintf("Late after a wait, as %d in 100 may be", latePerHundred), late)
	r.printNames("Late without a wait", stalled)
	r.printNames("Unplayed", unplayed)
	r.printNames("Harmed by consul-init", harmed)
}

func (r *report) printNames(title string, v verdict) {
	fmt.Printf("%s: %d %v.\n", title, len(r.namesOf[v]), r.namesOf[v])
}

func cpuTime(who int) time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(who, &usage) // it fails only on a wrong argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Round(100 * time.Millisecond)
}
