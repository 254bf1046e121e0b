package lifecycle

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/host/exit"
)

func failure(lacks, cause string) outcome {
	return outcome{lacks: lacks, why: &exit.Error{Cause: cause, Fix: "Mend it."}}
}

// newWaiter never finds a leader, nor a cause for that.
func newWaiter(timeout time.Duration) (waiter, *bytes.Buffer) {
	logged := new(bytes.Buffer)
	return waiter{
		timeout:   timeout,
		log:       hclog.New(&hclog.LoggerOptions{Output: logged, DisableTime: true}),
		attempt:   func(context.Context, Goal) outcome { return failure(lacksLeader, "it knows none") },
		findCause: func(context.Context) string { return "" },
	}, logged
}

func causeOf(err error) string {
	if failure, ok := errors.AsType[*exit.Error](err); ok {
		return failure.Cause
	}
	return fmt.Sprint(err)
}

func TestAWaitWithNoTimeoutAsksAboutEachSecondUntilItSucceeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started := time.Now()
		previous := started
		var pauses []time.Duration
		w, logged := newWaiter(0)
		w.attempt = func(context.Context, Goal) outcome {
			pauses = append(pauses, time.Since(previous))
			previous = time.Now()
			if time.Since(started) < time.Hour {
				return failure(lacksLeader, "it knows none")
			}
			return outcome{leader: "a"}
		}

		if err := w.wait(t.Context()); err != nil {
			t.Fatal(err)
		}

		// Each pause varies by half its length.
		if pauses[0] != 0 || pauses[1] > 150*time.Millisecond {
			t.Errorf("the first pauses are %v", pauses[:2])
		}
		later := pauses[10:]
		if slices.Min(later) < 500*time.Millisecond || slices.Max(later) > 1500*time.Millisecond {
			t.Errorf("later pauses are from %v to %v", slices.Min(later), slices.Max(later))
		}
		if !strings.HasSuffix(logged.String(), "the cluster has a leader: leader=a\n") {
			t.Error("the log does not end with the leader")
		}
	})
}

func TestAReasonIsLoggedWhenItChangesAndEveryTenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started := time.Now()
		w, logged := newWaiter(30 * time.Second)
		w.attempt = func(context.Context, Goal) outcome {
			if time.Since(started) < 25*time.Second {
				return failure(lacksLeader, "it knows none")
			}
			return failure(lacksVote, "it is new")
		}

		err := w.wait(t.Context())

		if took := time.Since(started); took != 30*time.Second || causeOf(err) != "no vote within 30s: it is new" {
			t.Errorf("got %v after %v", err, took)
		}
		want := strings.Repeat("[INFO]  waiting for a leader: it knows none\n", 3) + "[INFO]  waiting for a vote: it is new\n"
		if logged.String() != want {
			t.Errorf("logged:\n%s", logged)
		}
	})
}

func TestAnAttemptThatIsCutShortDoesNotCount(t *testing.T) {
	for _, cutShort := range []outcome{{leader: "a"}, failure(lacksLeader, "no answer in time")} {
		synctest.Test(t, func(t *testing.T) {
			w, _ := newWaiter(time.Second)
			attempts := 0
			w.attempt = func(ctx context.Context, _ Goal) outcome {
				attempts++
				if attempts == 1 {
					return failure(lacksMembership, "its name is taken")
				}
				<-ctx.Done()
				return cutShort
			}

			if err := w.wait(t.Context()); causeOf(err) != "no place in the cluster within 1s: its name is taken" {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestASignalEndsAWaitAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started := time.Now()
		signal := errors.New("terminated")
		ctx, cancel := context.WithTimeoutCause(t.Context(), 5*time.Second, signal)
		defer cancel()
		w, _ := newWaiter(time.Minute)

		err := w.wait(ctx)

		if took := time.Since(started); !errors.Is(err, signal) || took != 5*time.Second {
			t.Errorf("got %v after %v", err, took)
		}
	})
}

func TestTheCauseIsSoughtSeldomAndLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started := time.Now()
		looks := make(chan time.Duration, 1000)
		w, logged := newWaiter(5 * time.Minute)
		w.findCause = func(context.Context) string {
			looks <- time.Since(started)
			return "the keys differ"
		}

		err := w.wait(t.Context())
		synctest.Wait()

		if causeOf(err) != "no leader within 5m0s: it knows none; the keys differ" {
			t.Errorf("got %v", err)
		}
		if count := strings.Count(logged.String(), "the cluster has a fault: the keys differ"); count != 1 {
			t.Errorf("the cause was logged %d times", count)
		}
		if count := len(looks); count < 6 || count > 13 {
			t.Fatalf("it looked %d times", count)
		}
		if first := <-looks; first < 1500*time.Millisecond || first > 4500*time.Millisecond {
			t.Errorf("the first look came after %v", first)
		}
	})
}

func TestAFinalOutcomeEndsAWaitAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started := time.Now()
		w, _ := newWaiter(time.Minute)
		w.attempt = func(context.Context, Goal) outcome {
			result := failure(lacksQuorum, "it is the only server")
			result.final = true
			return result
		}

		err := w.wait(t.Context())

		if took := time.Since(started); causeOf(err) != "it is the only server" || took != 0 {
			t.Errorf("got %v after %v", err, took)
		}
	})
}

func TestAWaitForTheVoteClaimsNoLostLeaderAndEndsWithTheVote(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started := time.Now()
		w, logged := newWaiter(0)
		w.goal = Goal{Voter: true}
		w.findCause = func(context.Context) string { return "a certificate has expired" }
		w.attempt = func(context.Context, Goal) outcome {
			if time.Since(started) < time.Minute {
				return failure(lacksVote, "it is new")
			}
			return outcome{leader: "a", votes: true}
		}

		err := w.wait(t.Context())
		synctest.Wait()

		endsWithVote := strings.HasSuffix(logged.String(), "this server votes and has caught up: leader=a\n")
		if err != nil || !endsWithVote || strings.Contains(logged.String(), "no leader") {
			t.Errorf("got %v, and logged:\n%s", err, logged)
		}
	})
}
