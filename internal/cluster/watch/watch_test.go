package watch

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newLog() (hclog.Logger, *bytes.Buffer) {
	out := new(bytes.Buffer)
	return hclog.New(&hclog.LoggerOptions{Output: out, DisableTime: true}), out
}

func reportOf(findings ...finding.Finding) diagnosis.Report {
	return diagnosis.Report{Report: finding.Report{Findings: findings}}
}

func TestLooksAreAnIntervalApartWithATenthOfJitter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 5 * time.Hour
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		defer cancel()
		started := time.Now()
		previous := started
		var pauses []time.Duration

		w := newWatcher(Options{Interval: 30 * time.Second}, hclog.NewNullLogger())
		w.repeat(ctx, func(context.Context) diagnosis.Report {
			pauses = append(pauses, time.Since(previous))
			previous = time.Now()
			return reportOf()
		})

		if pauses[0] != 0 {
			t.Errorf("the first look came after %v", pauses[0])
		}
		// Of some 600 pauses, one is all but sure to fall in the outer second on each side.
		if shortest := slices.Min(pauses[1:]); shortest < 27*time.Second || shortest > 28*time.Second {
			t.Errorf("the shortest pause is %v", shortest)
		}
		if longest := slices.Max(pauses[1:]); longest < 32*time.Second || longest > 33*time.Second {
			t.Errorf("the longest pause is %v", longest)
		}
		if ran := time.Since(started); ran != limit {
			t.Errorf("it ran for %v", ran)
		}
	})
}

func TestALookThatIsCutShortIsNotPublished(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	log, logged := newLog()
	w := newWatcher(Options{}, log)

	w.repeat(ctx, func(context.Context) diagnosis.Report {
		cancel()
		return agentDown(ctx.Err())
	})

	if metrics := *w.metrics.Load(); logged.Len() > 0 || len(metrics) > 0 {
		t.Errorf("it logged %q, and serves %q", logged, metrics)
	}
}

func TestFaultsAreLoggedAsTheyComeAndClear(t *testing.T) {
	fault := func(subject, message string) finding.Finding {
		f := finding.Warn(finding.NoLeader, "Look.", "%s", message).About(subject)
		f.Check = "raft"
		return f
	}
	log, logged := newLog()
	faults := faultLog{log: log}

	for _, look := range []struct {
		name     string
		findings []finding.Finding
		// want has the start of each line.
		want []string
	}{
		{"all is well", []finding.Finding{finding.OK("fine")}, nil},
		{"a fault comes", []finding.Finding{fault("a", "5 behind")}, []string{"[WARN] raft: 5 behind"}},
		{"its figure changes", []finding.Finding{fault("a", "9 behind")}, nil},
		{"another server has it", []finding.Finding{fault("a", "9 behind"), fault("b", "b too")}, []string{"[WARN] raft: b too"}},
		{"one clears", []finding.Finding{fault("b", "b too")}, []string{"[INFO] cleared: raft: 9 behind"}},
		{
			"the other gets worse", []finding.Finding{fault("b", "b is lost").FatalIf(true)},
			[]string{"[ERROR] raft: b is lost", "[INFO] cleared: raft: b too"},
		},
		{"all clear", nil, []string{"[INFO] cleared: raft: b is lost"}},
		{"a fault comes back", []finding.Finding{fault("a", "5 behind")}, []string{"[WARN] raft: 5 behind"}},
	} {
		logged.Reset()
		faults.logChanges(look.findings)
		got := slices.Collect(strings.Lines(strings.ReplaceAll(logged.String(), "]  ", "] ")))
		if !slices.EqualFunc(got, look.want, strings.HasPrefix) {
			t.Errorf("%s: logged %q, want %q", look.name, got, look.want)
		}
	}
}
