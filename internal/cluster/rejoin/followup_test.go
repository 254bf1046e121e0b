package rejoin

import (
	"cmp"
	"context"
	"testing"
	"testing/synctest"
	"time"
)

// scriptedAgent stands in for the network. Each of its states changes at a set time after its start.
type scriptedAgent struct {
	started time.Time
	// It has its servers, has asked all remembered voters and holds its name from these times on.
	hasServers, askedVoters, holdsName time.Duration
	// No member lists its former self from this time on.
	replaced time.Duration
	// The catalog has no older ID under its name from this time on.
	registered time.Duration

	looks, joinsAgain []time.Duration
	forgotMet         time.Duration
}

const never = 24 * time.Hour

func (a *scriptedAgent) now() time.Duration { return time.Since(a.started) }

func (a *scriptedAgent) Look(context.Context) bool {
	a.looks = append(a.looks, a.now())
	return a.now() >= a.hasServers
}

func (a *scriptedAgent) joinRememberedVoters(context.Context) bool { return a.now() >= a.askedVoters }

func (a *scriptedAgent) joinAgainIfShutOut(context.Context) bool {
	a.joinsAgain = append(a.joinsAgain, a.now())
	return a.now() >= a.holdsName
}

func (a *scriptedAgent) replaceFormerSelf(context.Context) bool { return a.now() >= a.replaced }

func (a *scriptedAgent) freeNameInCatalog(context.Context) bool { return a.now() >= a.registered }

func (a *scriptedAgent) introduceClients(context.Context) bool { return true }

func (a *scriptedAgent) forgetMet() { a.forgotMet = cmp.Or(a.forgotMet, a.now()) }

func (a *scriptedAgent) followUp(ctx context.Context) (gaveUp bool) {
	a.started = time.Now()
	return followUp(ctx, a)
}

func assertBetween(t *testing.T, what string, got, least, most time.Duration) {
	t.Helper()
	if got < least || got > most {
		t.Errorf("%s is %v, want %v to %v", what, got, least, most)
	}
}

func TestTheFollowUpEndsAtItsFirstLookIfAllIsWell(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var a scriptedAgent
		if gaveUp := a.followUp(t.Context()); gaveUp || len(a.looks) != 1 {
			t.Errorf("it looked at %v, and gave up: %v", a.looks, gaveUp)
		}
		assertBetween(t, "its end", a.now(), 150*time.Millisecond, 250*time.Millisecond)
	})
}

func TestTheFollowUpLooksLessAndLessOftenAndThenGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := scriptedAgent{hasServers: never}
		if gaveUp := a.followUp(t.Context()); !gaveUp {
			t.Error("it did not give up")
		}
		assertBetween(t, "its end", a.now(), 15*time.Minute, 15*time.Minute+6250*time.Millisecond)
		assertBetween(t, "the fifth look", a.looks[4], 1900*time.Millisecond, 3300*time.Millisecond)
		assertBetween(t, "the time at which it drops the gate's addresses", a.forgotMet, 30*time.Second, 37*time.Second)
		pauses := map[time.Duration]bool{}
		for i := 10; i < len(a.looks); i++ {
			pause := a.looks[i] - a.looks[i-1]
			pauses[pause] = true
			assertBetween(t, "a late pause", pause, 3750*time.Millisecond, 6250*time.Millisecond)
		}
		if len(pauses) < 2 {
			t.Error("the pauses have no jitter")
		}
	})
}

func TestTheFollowUpStaysForAVoterThatItCouldNotJoinYet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := scriptedAgent{askedVoters: time.Minute}
		a.followUp(t.Context())
		assertBetween(t, "its end", a.now(), time.Minute, time.Minute+6250*time.Millisecond)
	})
}

func TestTheFollowUpRepeatsAJoinThatAFormerSelfBlocks(t *testing.T) {
	for holdsName, lasts := range map[time.Duration]time.Duration{10 * time.Second: 12 * time.Second, never: time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			a := scriptedAgent{holdsName: holdsName}
			if gaveUp := a.followUp(t.Context()); gaveUp {
				t.Error("it says that the agent lacks servers")
			}
			assertBetween(t, "the pause between joins", a.joinsAgain[1]-a.joinsAgain[0], 3*time.Second, 3*time.Second)
			assertBetween(t, "the time of its joins", a.now()-a.joinsAgain[0], lasts, lasts)
		})
	}
}

func TestTheFollowUpStaysForAHandoverAndLooksMeanwhile(t *testing.T) {
	for replaced, lasts := range map[time.Duration]time.Duration{29 * time.Second: 30 * time.Second, never: 4 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			a := scriptedAgent{replaced: replaced}
			a.followUp(t.Context())
			assertBetween(t, "the first look", a.looks[0], 150*time.Millisecond, 250*time.Millisecond)
			assertBetween(t, "its end", a.now(), lasts, lasts)
		})
	}
}

func TestTheFollowUpStaysUntilTheCatalogHasTheNewID(t *testing.T) {
	for registered, lasts := range map[time.Duration]time.Duration{10 * time.Minute: 10 * time.Minute, never: 15 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			a := scriptedAgent{registered: registered}
			if gaveUp := a.followUp(t.Context()); gaveUp != (registered == never) {
				t.Errorf("it gave up: %v", gaveUp)
			}
			assertBetween(t, "its end", a.now(), lasts, lasts+time.Second)
		})
	}
}

func TestTheFollowUpEndsWithTheAgent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		a := scriptedAgent{hasServers: never}
		if gaveUp := a.followUp(ctx); gaveUp || a.now() != time.Minute {
			t.Errorf("it ended after %v, and gave up: %v", a.now(), gaveUp)
		}
	})
}
