//go:build containers

package writer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// write is one PUT of a new key. It has failed unless Consul acknowledges it within timeout.
type write struct {
	key        string
	sent, took time.Duration
	err        error
}

// Writes is all that a Writer has sent.
type Writes []write

func (all Writes) failed() Writes {
	failed := slices.DeleteFunc(slices.Clone(all), func(w write) bool { return w.err == nil })
	slices.SortFunc(failed, func(a, b write) int { return cmp.Compare(a.sent, b.sent) })
	return failed
}

// Without drops the writes whose failure is excused.
func (all Writes) Without(excused func(failure string) bool) Writes {
	return slices.DeleteFunc(slices.Clone(all), func(w write) bool { return w.err != nil && excused(w.err.Error()) })
}

// transferErrors are raft's answers to a write that arrives in the milliseconds in which a leader hands over.
// Consul 1.14 does not retry these, and no setting avoids them.
var transferErrors = []string{
	"leadership transfer in progress",
	"leadership lost while committing log",
	"node is not the leader",
}

// failedOutsideTransfer is for a write that has failed.
func (w write) failedOutsideTransfer() bool {
	return !slices.ContainsFunc(transferErrors, func(text string) bool { return strings.Contains(w.err.Error(), text) })
}

// ExpectNoOutage forgives only writes that met a transfer of leadership. A loaded machine stretches
// those moments, so they may add up to a second.
func (all Writes) ExpectNoOutage(t *testing.T) {
	t.Helper()
	failed := all.failed()
	if len(failed) > int(time.Second/interval) || slices.ContainsFunc(failed, write.failedOutsideTransfer) {
		t.Errorf("%d writes failed", len(failed))
	}
}

func (all Writes) String() string {
	var slowest time.Duration
	for _, w := range all {
		if w.err == nil {
			slowest = max(slowest, w.took)
		}
	}
	failed := all.failed()
	text := fmt.Sprintf("%d writes, %d failed, slowest acknowledged %.2f s", len(all), len(failed), slowest.Seconds())
	for i, w := range failed {
		if i < 3 || i == len(failed)-1 {
			text += fmt.Sprintf("\n  sent at %.1f s, failed %.2f s later: %v", w.sent.Seconds(), w.took.Seconds(), w.err)
		}
	}
	return text
}
