package diagnosis

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// action is a step as a rule asks for it. advise adds what every fix needs, and writes the commands out.
type action struct {
	Step
	agents     []ObservedAgent
	commands   []command
	needsToken bool
}

func do(kind Kind, text string, commands ...command) action {
	return action{Step: Step{Kind: kind, Text: text}, commands: commands}
}

// on gives the action to some agents. With no agents there is nothing to do.
func (a action) on(agents ...ObservedAgent) []action {
	if len(agents) == 0 {
		return nil
	}
	a.agents = agents
	return []action{a}
}

// anywhere is for an action that is not done beside a known agent.
func (a action) anywhere() []action { return []action{a} }

// withToken marks an action that needs a management token under ACLs.
func (a action) withToken() action {
	a.needsToken = true
	return a
}

var (
	restart     = do(Restart, "restart the agent.")
	stop        = do(Stop, "stop the agent.")
	stopRival   = do(Stop, "stop the agent, so that the empty servers cannot elect it.")
	start       = do(Start, "start the agent.")
	leave       = do(Leave, "make the agent leave.", consul("leave")).withToken()
	mendNetwork = do(MendNetwork, "if it runs, mend the network to it.")
	askThere    = do(Ask, "run doctor there.")
	awaitLeader = do(Repeat, "wait for a leader.", consulInit("wait", "--timeout=1m"))
	awaitVote   = do(Repeat,
		"repeat this until it exits with 0. Autopilot gives the vote after server_stabilization_time, by default 10 s.",
		consulInit("probe", "--voter"))
)

func configure(setting, value, text string) action {
	a := do(Configure, text)
	a.Setting = setting
	a.Value = value
	return a
}

func setExpect(servers int) action {
	value := strconv.Itoa(servers)
	return configure("bootstrap_expect", value, "set bootstrap_expect = "+value+".")
}

func replaceBootstrap(servers int) action {
	a := setExpect(servers)
	a.Text = "remove bootstrap, and " + a.Text
	return a
}

func addJoinEntry(to ObservedAgent) action {
	return configure("retry_join", to.Addr.String(), fmt.Sprintf("give it a join entry that leads to %v.", to.Addr))
}

func warnOfLoss(format string, args ...any) []action {
	a := do(Warning, fmt.Sprintf(format, args...))
	a.LosesData = true
	return a.anywhere()
}

// confirm is for a cluster whose state may still change.
func confirm(seconds int) []action {
	a := do(Confirm, fmt.Sprintf("Wait %d s, and run doctor again. Go on only if it says the same.", seconds))
	a.Seconds = seconds
	return a.anywhere()
}

// bringBack is for the servers that a cluster with no leader lacks. Any of them may have the longest log.
// Those that may run come first: if their log is overwritten, they go on serving what it had.
func bringBack(missing []ObservedAgent) []action {
	if len(missing) == 0 {
		return nil
	}
	isStopped := func(a ObservedAgent) bool { return a.Reach == Stopped }
	inOrder := slices.Concat(without(missing, isStopped), where(missing, isStopped))
	return slices.Concat(
		do(BringBack, "if it still has its raft data, start the agent, or mend the network to it if it runs.").on(inOrder...),
		do(AskIfBack, "If any of them is back, stop here and run doctor again.").anywhere())
}

func addServers(count int) []action {
	add := do(AddServers, fmt.Sprintf("Start %s, with the same settings as the others. "+
		"If all run, the rest cannot be seen from here: run doctor beside one of them.", finding.Counted(count, "more server")))
	add.Count = count
	return add.anywhere()
}
