package diagnosis

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// Step is one thing to do.
type Step struct {
	// On names the one agent beside which to do it, if any.
	On   []string `json:"on,omitempty"`
	Text string   `json:"text"`
	// Commands are for a shell. No text from a peer is in them but addresses and UUIDs.
	Commands []string `json:"commands,omitempty"`
	// Blanks are the shell variables that Commands need, for what only that agent's own settings tell.
	Blanks []string `json:"blanks,omitempty"`
	// LosesData marks a warning about the steps that follow it.
	LosesData bool `json:"loses_data,omitempty"`
}

const (
	dataDirBlank = "DATA_DIR"
	httpBlank    = "AGENT_HTTP"
)

var meaningOfBlank = map[string]string{
	dataDirBlank: "its data directory",
	httpBlank:    "the URL of its own HTTP API, such as http://127.0.0.1:8500 (HTTPS needs Consul's TLS variables too)",
}

// blank makes the shell refuse a command in which it was not filled in.
func blank(name string) string { return `"${` + name + `:?}"` }

const (
	restart     = "restart the agent."
	rollOver    = "restart the agent, and let it rejoin before you go on."
	stop        = "stop the agent."
	start       = "start the agent."
	mendNetwork = "if it runs, mend the network to it."
	askThere    = "run doctor there."
)

// shell writes the words of a command for one agent's host. It has no settings but for the local agent.
type shell struct {
	Local
	now time.Time
}

type command func(shell) string

// on returns the same step for each of the agents.
func (v view) on(agents []ObservedAgent, text string, commands ...command) []Step {
	return each(agents, func(a ObservedAgent) Step {
		sh := shell{Local: Local{Program: "consul-init"}, now: v.Now}
		if v.isSelf(a) {
			sh.Local = v.Local
		}
		step := Step{On: []string{a.label()}, Text: text}
		for _, write := range commands {
			step.Commands = append(step.Commands, write(sh))
		}
		for _, name := range slices.Sorted(maps.Keys(meaningOfBlank)) {
			if strings.Contains(strings.Join(step.Commands, " "), blank(name)) {
				step.Blanks = append(step.Blanks, name)
			}
		}
		return step
	})
}

func (v view) beside(a ObservedAgent, text string, commands ...command) []Step {
	return v.on([]ObservedAgent{a}, text, commands...)
}

func say(format string, args ...any) []Step { return []Step{{Text: fmt.Sprintf(format, args...)}} }

func warnOfLoss(format string, args ...any) []Step {
	return []Step{{Text: fmt.Sprintf(format, args...), LosesData: true}}
}

// askAgain is for a cluster whose state may still change.
func askAgain(seconds int) []Step {
	return say("Wait %d s, and run doctor again. Go on only if it says the same.", seconds)
}

func (v view) withToken(text string) string {
	if v.config.ACLsEnabled() {
		text += " It needs a management token in CONSUL_HTTP_TOKEN."
	}
	return text
}

// path returns a place in the data directory.
func (sh shell) path(name string) string {
	if sh.DataDir == "" {
		return blank(dataDirBlank) + "/" + name
	}
	return finding.ShellWords(path.Join(sh.DataDir, name))
}

// stamp keeps earlier copies from being in the way.
func (sh shell) stamp() string { return sh.now.UTC().Format("20060102-150405") }

// reaching always names the agent's address, since the operator's own variables may lead to another.
func (sh shell) reaching(words ...string) string {
	env := "CONSUL_HTTP_ADDR=" + blank(httpBlank)
	if len(sh.ClientEnv) > 0 {
		env = finding.ShellWords(sh.ClientEnv...)
	}
	return "env " + env + " " + finding.ShellWords(words...)
}

func consul(args ...string) command {
	return func(sh shell) string { return sh.reaching(append([]string{"consul"}, args...)...) }
}

func consulInit(args ...string) command {
	return func(sh shell) string { return sh.reaching(append([]string{sh.Program}, args...)...) }
}

func copyRaft(sh shell) string {
	return "cp -Rp " + sh.path("raft") + " " + sh.path("raft-"+sh.stamp())
}

func moveRaft(sh shell) string { return "mv " + sh.path("raft") + " " + sh.path("raft-"+sh.stamp()) }

func saveSnapshot(name string, flags ...string) command {
	return func(sh shell) string {
		save := consul(append([]string{"snapshot", "save"}, flags...)...)
		return save(sh) + " " + sh.path(name+"-"+sh.stamp()+".snap")
	}
}

func moveKeyrings(sh shell) string {
	return "find " + sh.path("serf") + " -name '*.keyring' -exec mv {} {}-" + sh.stamp() + " ';'"
}

func (v view) awaitLeader(a ObservedAgent) []Step {
	return v.beside(a, "wait for a leader.", consulInit("wait", "--timeout=1m"))
}

func (v view) awaitVote(agents ...ObservedAgent) []Step {
	const text = "repeat this until it exits with 0. " +
		"Autopilot gives the vote after server_stabilization_time, by default 10 s."
	return v.on(agents, text, consulInit("probe", "--voter"))
}
