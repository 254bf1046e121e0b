package lint

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/consul-init/consul-init/internal/lint/launch"
	"github.com/consul-init/consul-init/internal/lint/workload"
)

// readiness is what a pod's probes ask of its agent.
type readiness struct {
	needsLeader, needsVote bool
	at                     workload.Place
}

func readyWithoutLeader(w *workload.Workload) bool { return !readinessOf(w).needsLeader }

func readinessOf(w *workload.Workload) readiness {
	var all readiness
	for _, c := range w.Containers {
		for _, hook := range c.Readiness {
			probe := readinessOfProbe(c, hook)
			// The line to show is that of a probe which needs a leader, or else of the first.
			if all.at.File == "" || probe.needsLeader {
				all.at = probe.at
			}
			all.needsLeader = all.needsLeader || probe.needsLeader
			all.needsVote = all.needsVote || probe.needsVote
		}
	}
	return all
}

// readinessOfProbe knows what consul-init's own probes ask. Any other is judged by the words in it.
func readinessOfProbe(c *workload.Container, hook workload.Hook) readiness {
	r := readiness{at: hook.At}
	// A request inside $(…) is no call of its own, so the script's text counts too.
	text := hook.Path + " " + strings.Join(workload.Values(hook.Command), " ")
	for _, call := range launch.Hook(c, hook) {
		text += " " + strings.Join(call.Words, " ")
		isProbe := slices.Contains(call.Words, "probe") || slices.Contains(call.Words, "wait")
		if path.Base(call.Words[0]) == "consul-init" && isProbe {
			r.needsLeader = true
			r.needsVote = r.needsVote || asksForVote(call, c.Env)
		}
	}

	if !r.needsLeader {
		r.needsLeader = asksForLeader(text)
		r.needsVote = workload.ContainsAny(strings.ToLower(text), "voter", "autopilot")
	}
	return r
}

// asksForVote reports whether a call of consul-init has --voter, as a flag or as a variable.
func asksForVote(call launch.Call, env workload.Env) bool {
	value := env.Vars["CONSUL_INIT_VOTER"].Value
	for _, word := range call.Words {
		if word == "--voter" {
			value = "true"
		}
		if given, found := strings.CutPrefix(word, "--voter="); found {
			value = given
		}
	}
	on, _ := strconv.ParseBool(value)
	return on
}

// asksForLeader reports whether a probe's text holds a request that fails without a leader.
func asksForLeader(text string) bool {
	// This path answers 200 with no leader too, so it counts only if something looks at the answer.
	if strings.Contains(text, "/v1/status/leader") {
		return workload.ContainsAny(text, "grep", "jq", "test ", "[ ")
	}
	if strings.Contains(text, "stale") {
		return false
	}
	return workload.ContainsAny(text, "/v1/operator/", "/v1/catalog/", "/v1/health/", "consul operator ", "consul catalog ")
}
