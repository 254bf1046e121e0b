package outcome

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// syncTime is how long a new agent may take to register. If its first sync finds no leader, the second follows within 30 s.
const syncTime = 45 * time.Second

const whereSyncIsLogged = `Read the lines with "blocked by ACLs" or "failed to sync" in this agent's log.`

// Registration is how the catalog compares with what the agent holds.
type Registration struct {
	Node consulapi.NodeState
	// ShownAll means that the token is shown to read the node and all services. Then what is not seen is not there.
	// Otherwise Problem says what it takes.
	ShownAll bool
	Problem  string
	// Services and Checks count those of the agent that the token may read.
	Services, Checks int
	// Unsynced describes those that the catalog lacked at two readings.
	Unsynced []string
	// Leftovers describes those that the catalog had at two readings, and the agent did not.
	Leftovers []string
	// Uptime is the agent's. It is zero if it is not known.
	Uptime time.Duration

	// OwnToken is set if the servers refuse the token that the agent's files give it for its node.
	OwnToken *Refusal
	// OtherTokens are the refusals of the tokens for its services and checks.
	OtherTokens []Refusal
}

// Refusal is a token that does not allow what the agent needs it for.
type Refusal struct {
	// Token is how a message names it, as in "the agent token". It is empty for no token at all.
	Token, Source string
	// Unknown means that the cluster has no such token.
	Unknown bool
	Denied  []consulapi.Permission
}

// RefusalOf reads the answer to a question about a token. It is nil if the token will do, or if there is no answer.
func RefusalOf(token, source string, denied []consulapi.Permission, err error) *Refusal {
	unknown := errors.Is(err, consulapi.ErrTokenUnknown)
	if !unknown && len(denied) == 0 {
		return nil
	}
	return &Refusal{Token: token, Source: source, Unknown: unknown, Denied: denied}
}

// Unsynced describes what the agent holds, and the catalog does not.
func Unsynced(local, catalog consulapi.Registrations) []string {
	var unsynced []string
	for _, id := range slices.Sorted(maps.Keys(local.Services)) {
		if _, listed := catalog.Services[id]; !listed {
			unsynced = append(unsynced, "the service "+id)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(local.Checks)) {
		status, listed := catalog.Checks[id]
		switch {
		case !listed:
			unsynced = append(unsynced, "the check "+id)
		case status != local.Checks[id]:
			unsynced = append(unsynced, fmt.Sprintf("the status %s of the check %s", local.Checks[id], id))
		}
	}
	return unsynced
}

// Leftovers describes what the catalog has on the agent's node, and the agent does not hold.
// The leader itself writes each member's serf check, and each server's consul service.
func Leftovers(local, catalog consulapi.Registrations) []string {
	var leftovers []string
	for _, id := range slices.Sorted(maps.Keys(catalog.Services)) {
		if _, held := local.Services[id]; !held && id != "consul" {
			leftovers = append(leftovers, "the service "+id)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(catalog.Checks)) {
		if _, held := local.Checks[id]; !held && id != "serfHealth" {
			leftovers = append(leftovers, "the check "+id)
		}
	}
	return leftovers
}

func registered(f Facts) Result {
	r := f.Registration
	switch {
	case f.primaryIsSilent():
		return skipped("tokens cannot be judged while the primary datacenter does not answer")
	case r.OwnToken == nil:
		return judgeCatalog(r)
	case f.Agent.TokenIsForRecovery() && !r.OwnToken.Unknown:
		return fails("the agent may not write its node", RecoveryTokenInUse(f.Agent))
	case r.OwnToken.Token != "":
		return fails("the agent may not write its node", r.OwnToken.asFailure("register its node"))
	}
	return withoutOwnToken(f)
}

// RecoveryTokenInUse is the failure of an agent whose own token the servers take for a recovery token.
func RecoveryTokenInUse(l agent.Local) finding.Finding {
	const hint = "Give acl.tokens.agent_recovery a secret of its own, on every agent, or remove it."
	return finding.Fail(finding.ACLTokenDenied, hint,
		"the %s token is also the recovery token, which may write no node, so the agent cannot register itself",
		l.Token().Kind).From(l.Config.Tokens.Recovery.Source)
}

// withoutOwnToken is for an agent that needs a token, and has none in its files. It may have been given one
// through the API. Only the catalog tells, and such a token is lost at the next restart.
func withoutOwnToken(f Facts) Result {
	const hint = "Set acl.tokens.agent, or set acl.enable_token_persistence and run `consul acl set-agent-token agent`. " +
		"Without persistence, a token that is set through the API is lost at each restart."
	r := f.Registration
	missing := finding.Fail(finding.ACLTokenMissing, hint,
		"the agent has no agent token in its settings or its data directory, and the anonymous token lacks %v",
		f.Agent.ToRegister())

	switch {
	case r.Node == consulapi.NodeByLeader, f.Agent.Config.Tokens.Persist.V:
		return fails("the agent has no token to register its node with", missing)
	case r.Node == consulapi.NodeByAgent:
		return judgeCatalog(r).with(missing.AtMostWarning())
	}
	// An ok must be earned, and nothing shows that this agent has ever registered.
	return judgeCatalog(r).with(missing)
}

func judgeCatalog(r Registration) Result {
	lacks := r.lacks()
	switch {
	case len(r.OtherTokens) > 0:
		line := "the agent may not write all its services and checks"
		if len(lacks) > 0 {
			line = "the catalog lacks " + few(lacks)
		}
		return fails(line, r.OtherTokens[0].asFailure("register a service or a check"))
	case r.AwaitsFirstSync():
		return lacking("the agent has just started, and has yet to sync %s", few(slices.Concat(lacks, r.Leftovers)))
	case len(lacks) > 0:
		line := "the catalog lacks " + few(lacks)
		hint := "The agent syncs every minute or two. If this lasts, a token may be at fault. " + whereSyncIsLogged
		return fails(line, finding.Fail(finding.NotRegistered, hint, "%s, which this agent holds", line))
	case len(r.Leftovers) > 0:
		line := "the catalog still has " + few(r.Leftovers)
		hint := "The agent deregisters each with the token that registered it. If that token is gone, " +
			"remove them with PUT /v1/catalog/deregister. " + whereSyncIsLogged
		return fails(line, finding.Fail(finding.NotDeregistered, hint, "%s, which this agent does not hold", line))
	case r.ShownAll:
		return works("the catalog has its node, %s and %s", finding.Counted(r.Services, "service"), finding.Counted(r.Checks, "check"))
	case r.Node == consulapi.NodeByAgent:
		return lacking("the catalog has its node, but its services and checks were not compared: %s", r.Problem)
	}
	return lacking("the catalog was not read: %s", r.Problem)
}

// AwaitsFirstSync is true if the catalog differs from an agent that has just started.
func (r Registration) AwaitsFirstSync() bool {
	differs := len(r.lacks()) > 0 || len(r.Leftovers) > 0
	return r.Uptime > 0 && r.Uptime < syncTime && differs
}

// lacks describes all that the catalog is proved to lack.
func (r Registration) lacks() []string {
	nodeIsAbsent := r.Node == consulapi.NodeUnseen && r.ShownAll
	if nodeIsAbsent || r.Node == consulapi.NodeByLeader {
		return slices.Concat([]string{"the node's own entry"}, r.Unsynced)
	}
	return r.Unsynced
}

func (r Refusal) asFailure(purpose string) finding.Finding {
	if r.Unknown {
		const hint = "Give the SecretID, not the AccessorID, of a token of this cluster. It may have been deleted, or have expired."
		return finding.Fail(finding.ACLTokenUnknown, hint,
			"the cluster does not know %s, so the agent cannot %s", cmp.Or(r.Token, "the default token"), purpose).From(r.Source)
	}

	var denied []string
	for _, permission := range r.Denied {
		denied = append(denied, permission.String())
	}
	if r.Token == "" {
		const hint = "Give each service and check a token in its definition. The agent token is not used for them."
		return finding.Fail(finding.ACLTokenMissing, hint, "the agent has no token with %s", few(denied)).From(r.Source)
	}
	return finding.Fail(finding.ACLTokenDenied, "Add that to a policy of the token, or give another token.",
		"%s lacks %s, so the agent cannot %s", r.Token, few(denied), purpose).From(r.Source)
}
