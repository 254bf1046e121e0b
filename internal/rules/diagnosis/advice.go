package diagnosis

import (
	"fmt"
	"slices"
	"strings"
)

// advise turns a rule's actions into the steps of a fix. What every fix needs is added here, and nowhere else:
// what to have at hand, the copies, a guard on each stop, and the next run of doctor.
func (v view) advise(fix []action) []Step {
	if len(fix) == 0 {
		return nil
	}
	fix = v.freeSpaceFirst(slices.Concat(v.saves(fix), endWithAsking(fix)))

	var steps []Step
	for _, a := range fix {
		for _, guarded := range v.guard(a) {
			steps = append(steps, v.stepsOf(guarded)...)
		}
	}
	return slices.Concat(v.preparation(fix, steps), steps)
}

// freeSpaceFirst keeps a copy from filling a voter's disk.
func (v view) freeSpaceFirst(fix []action) []action {
	full := fullDisk(v)
	if len(full) == 0 {
		return fix
	}
	return slices.Concat(full[0].fix, without(fix, func(a action) bool { return a.Kind == FreeSpace }))
}

// endWithAsking has the operator look again, since the cluster may have changed.
func endWithAsking(fix []action) []action {
	rest := fix[:len(fix)-1]
	last := fix[len(fix)-1]
	again := do(Ask, "Run doctor again.")

	switch last.Kind {
	case Ask, Choose:
		return fix
	case AskIfBack:
		return slices.Concat(rest, again.anywhere())
	case Confirm:
		again.Text = fmt.Sprintf("Wait %d s, and run doctor again.", last.Seconds)
		again.Seconds = last.Seconds
		return slices.Concat(rest, again.anywhere())
	}
	return slices.Concat(fix, again.anywhere())
}

// guard keeps a stop from costing the cluster its quorum, as the runbooks do.
// Agents that add nothing to the quorum come first, and need no guard.
func (v view) guard(a action) []action {
	if !a.Kind.stopsAnAgent() {
		return []action{a}
	}
	inQuorum := where(a.agents, v.mayBeInQuorum)
	if a.Kind == Restart && len(a.agents) > 1 {
		a.Text += " Let it rejoin before you take the next."
	}
	return slices.Concat(a.on(without(a.agents, v.mayBeInQuorum)...), v.withGuard(a).on(inQuorum...))
}

func (v view) mayBeInQuorum(a ObservedAgent) bool {
	isWell := a.Reach == Answers && a.TLS.Untrusted == nil && a.ReadErr == nil
	follows := !slices.ContainsFunc(v.votersNotFollowing(), a.is)
	return v.leader.IsValid() && v.isVoter(a.RaftAddr) && isWell && follows
}

func (v view) withGuard(a action) action {
	const fewestThatCanSpareOne = 3
	if len(v.voters()) < fewestThatCanSpareOne {
		a.Text += " With so few servers, writes may fail until it is back."
		return a
	}

	if a.Kind != Leave {
		a.Text = "once this command has succeeded, " + a.Text
		a.commands = []command{consulInit("wait", "--can-stop", "--timeout=1m")}
		return a
	}
	canLeave := consulInit("wait", "--voter", "--can-stop", "--timeout=1m")
	leave := a.commands[0]
	a.commands = []command{func(sh shell) string { return canLeave(sh) + " && " + leave(sh) }}
	return a
}

// stepsOf writes an action out. Agents share a step as long as their commands are the same.
func (v view) stepsOf(a action) []Step {
	stepFor := func(sh shell) Step {
		step := a.Step
		step.Commands = sh.write(a.commands)
		step.Blanks = blanksIn(step.Commands)
		return step
	}
	if len(a.agents) == 0 {
		return []Step{stepFor(v.shellElsewhere())}
	}

	var steps []Step
	for _, agent := range a.agents {
		step := stepFor(v.shellBeside(agent))
		if len(steps) == 0 || !slices.Equal(steps[len(steps)-1].Commands, step.Commands) {
			steps = append(steps, step)
		}
		last := &steps[len(steps)-1]
		last.On = append(last.On, agent.label())
	}
	return steps
}

// preparation says what the operator must have at hand, if anything.
func (v view) preparation(fix []action, steps []Step) []Step {
	var needs []string
	if v.config.ACLsEnabled() && slices.ContainsFunc(fix, func(a action) bool { return a.needsToken }) {
		needs = append(needs, "CONSUL_HTTP_TOKEN to a management token")
	}
	commands := slices.Concat(each(steps, func(s Step) []string { return s.Commands })...)
	for _, name := range blanksIn(commands) {
		needs = append(needs, name+" to "+meaningOfBlank[name])
	}
	if len(needs) == 0 {
		return nil
	}
	return []Step{{Kind: Prepare, Text: "In each shell that you use, set " + strings.Join(needs, "; and ") + "."}}
}
