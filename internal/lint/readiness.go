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

func readinessOf(w *workload.Workload) (r readiness) {
	for _, c := range w.Containers {
		for _, hook := range c.Readiness {
			// A request inside $(…) is no call of its own, so the script's text counts too.
			text := hook.Path + " " + strings.Join(workload.Values(hook.Command), " ")
			var leader, votes bool
			for _, call := range launch.Hook(c, hook) {
				text += " " + strings.Join(call.Words, " ")
				if path.Base(call.Words[0]) == "consul-init" && (slices.Contains(call.Words, "probe") || slices.Contains(call.Words, "wait")) {
					leader, votes = true, votes || asksForVote(call, c.Env)
				}
			}
			if !leader {
				leader, votes = asksForLeader(text), workload.Mentions(strings.ToLower(text), "voter", "autopilot")
			}
			if r.at.File == "" || leader {
				r.at = hook.At
			}
			r.needsLeader, r.needsVote = r.needsLeader || leader, r.needsVote || votes
		}
	}
	return r
}

func asksForVote(call launch.Call, env workload.Env) bool {
	value := env.Vars["CONSUL_INIT_VOTER"].Value
	for _, word := range call.Words {
		if rest, found := strings.CutPrefix(word+"=true", "--voter="); found {
			value, _, _ = strings.Cut(rest, "=")
		}
	}
	on, _ := strconv.ParseBool(value)
	return on
}

// asksForLeader knows that /v1/status/leader answers 200 with no leader too, so
// it counts only if something looks at the answer.
func asksForLeader(text string) bool {
	if strings.Contains(text, "/v1/status/leader") {
		return workload.Mentions(text, "grep", "jq", "test ", "[ ")
	}
	return !strings.Contains(text, "stale") && workload.Mentions(text, "/v1/operator/", "/v1/catalog/", "/v1/health/", "consul operator ", "consul catalog ")
}
