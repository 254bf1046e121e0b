package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/keyring"
)

// stance is a member's value of a setting that the whole cluster must share.
type stance struct {
	*member
	value string
	// source is empty for a default, and key is the setting's name in a file.
	source, key string
}

func (s stance) place() workload.Place { return s.placeOf(s.source, s.key) }

// certain is false if a file that could not be read may override the value.
func (s stance) certain() bool {
	return !s.launch.Maybe && (!s.Config.Incomplete() || strings.HasPrefix(s.source, "-"))
}

// dissent calls report for each stance that is not the one that most servers take.
func dissent(stances []stance, report func(odd, usual stance) (finding.Finding, bool)) (findings []finding.Finding) {
	if len(stances) == 0 {
		return nil
	}
	votes := map[string]int{}
	for _, s := range stances {
		if s.isServer() {
			votes[s.value] += max(s.workload.Replicas, 1)
		}
	}
	usual := slices.MaxFunc(stances, func(a, b stance) int { return votes[a.value] - votes[b.value] })
	for _, odd := range stances {
		if odd.value == usual.value || odd.workload == usual.workload && odd.launch.Maybe {
			continue
		}
		f, differs := report(odd, usual)
		if !differs {
			continue
		}
		// A default is written nowhere, so the line to show is the other side's.
		place := usual.place()
		if odd.source != "" && usual.source != "" {
			f.Message += fmt.Sprintf(" (%s:%d)", place.File, place.Line)
		}
		if odd.source != "" {
			place = odd.place()
		}
		findings = append(findings, odd.at(place, f))
	}
	return findings
}

func sameDatacenter(c *cluster) []finding.Finding {
	var stances []stance
	for _, m := range c.members {
		if dc := m.Config.Datacenter; !dc.Unknown && !strings.Contains(dc.V, "$") && (dc.IsSet() || !m.Config.Incomplete()) {
			stances = append(stances, stance{m, dc.V, dc.Source, "datacenter"})
		}
	}
	return dissent(stances, func(odd, usual stance) (finding.Finding, bool) {
		return finding.Warn(finding.DatacenterMismatch, "Give both the same datacenter. Datacenters join each other with retry_join_wan.",
			"it is in the datacenter %q, so it cannot join %s in %q", odd.value, usual.workload.Subject, usual.value).
			FatalIf(odd.certain() && usual.certain()), true
	})
}

func sameKey(c *cluster) []finding.Finding {
	const none, hidden = "none", "hidden"
	var stances []stance
	for _, m := range c.members {
		switch key := m.Key; {
		case key.Configured.Unknown:
			stances = append(stances, stance{m, hidden, key.Configured.Source, "encrypt"})
		case key.Known && len(key.Ring) == 0 && m.OwnKey.Problem == nil:
			stances = append(stances, stance{m, none, "", ""})
		case key.Known && len(key.Ring) > 0:
			stances = append(stances, stance{m, key.Ring[0].Base64(), key.Source, "encrypt"})
		}
	}
	return dissent(stances, func(odd, usual stance) (finding.Finding, bool) {
		const hint = "Give every agent of the cluster the same key, from one Secret."
		known := odd.value != hidden && usual.value != hidden
		f := finding.Warn(finding.KeyMismatch, hint, "its gossip key is not that of %s", usual.workload.Subject)
		differs := known && !slices.ContainsFunc(odd.Key.Ring, func(k keyring.Key) bool { return slices.Contains(usual.Key.Ring, k) })
		switch none {
		case odd.value:
			f.Message, differs = "it has no gossip key, so it cannot join "+usual.workload.Subject+", which has one", usual.insistsOnKey()
		case usual.value:
			f.Message, differs = "it has a gossip key, so it cannot join "+usual.workload.Subject+", which has none", odd.insistsOnKey()
		}
		return f.FatalIf(known && odd.certain() && usual.certain()), differs
	})
}

// insistsOnKey is false while a cluster is being moved to encrypted gossip.
func (m *member) insistsOnKey() bool {
	return m.Config.EncryptVerifyIncoming.V || m.Config.EncryptVerifyOutgoing.V
}

func sameExpectation(c *cluster) (findings []finding.Finding) {
	var stances []stance
	bootstrappers := 0
	for _, m := range c.servers {
		expect := m.Config.BootstrapExpect
		if expect.V > 1 {
			stances = append(stances, stance{m, strconv.Itoa(expect.V), expect.Source, "bootstrap_expect"})
		}
		if !m.electsItself() || m.launch.Maybe {
			continue
		}
		if bootstrappers++; bootstrappers > 1 || m.isMany() {
			findings = append(findings, m.at(m.placeOf(cmp.Or(m.Config.Bootstrap.Source, expect.Source), "bootstrap"),
				finding.Warn(finding.SeveralBootstrap, "Give every server -bootstrap-expect with the number of servers, and none -bootstrap.",
					"several servers may each elect themselves, and so form a cluster each")))
		}
	}
	return append(findings, dissent(stances, func(odd, usual stance) (finding.Finding, bool) {
		return finding.Warn(finding.ExpectMismatch, "Give every server the same number: Consul elects no first leader while they differ.",
			"bootstrap_expect is %s, but %s for %s", odd.value, usual.value, usual.workload.Subject).FatalIf(odd.certain() && usual.certain()), true
	})...)
}
