package lint

import (
	"cmp"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/consul-init/consul-init/internal/lint/compose"
	"github.com/consul-init/consul-init/internal/lint/hosts"
	"github.com/consul-init/consul-init/internal/lint/kube"
	"github.com/consul-init/consul-init/internal/lint/launch"
	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/lint/yamltree"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// judgeInput judges each set of workloads in the input.
func (opts Options) judgeInput(in *input) result {
	all := result{findings: finding.Of(checkInput, in.findings...)}
	ifNoAgent := noAgentFinding(in)
	readers := opts.setReaders(in)

	// Parsed files are large, so every reference to one is dropped as soon as its set has been read.
	in.documents = nil
	for i, read := range readers {
		set := read(false)
		var withoutSecrets workload.Set
		if set.ReadSecret {
			withoutSecrets = read(true)
		}
		readers[i] = nil

		found := opts.judge(set)
		if set.ReadSecret {
			found.findings = withholdSecrets(found.findings, opts.judge(withoutSecrets).findings)
		}
		all.add(found)
	}

	if all.agents == 0 && !all.mayHideAgent && finding.FirstFailure(all.findings) == nil {
		all.findings = append(all.findings, ifNoAgent)
	}
	return all
}

// setReader reads one set of workloads. With hideSecrets, no value of a Secret is known in it.
type setReader func(hideSecrets bool) workload.Set

// setReaders returns a reader for the Kubernetes objects, one for each Compose project, and one for the hosts.
func (opts Options) setReaders(in *input) []setReader {
	var objects, projects []yamltree.Node
	for _, document := range in.documents {
		// `jq -s` makes an array of a stream.
		for _, node := range append(document.Items(), document) {
			if kube.IsObject(node) {
				objects = append(objects, node)
			} else if compose.IsProject(node) {
				projects = append(projects, node)
			}
		}
	}

	readers := []setReader{func(hide bool) workload.Set { return kube.Read(objects, hide) }}
	for _, project := range compose.Projects(projects) {
		readers = append(readers, func(hide bool) workload.Set { return compose.Read(project, opts.LookupEnv, hide) })
	}
	return append(readers, func(bool) workload.Set { return hosts.Read(in.units, opts.ConfigDirs) })
}

// judge returns the findings of one set: first those of each agent alone, then those of the agents together.
func (opts Options) judge(set workload.Set) result {
	all := result{findings: finding.Of(checkInput, set.Findings...)}
	var members []*member
	results := opts.judgeWorkloads(set.Workloads)
	for i, ofWorkload := range results {
		all.add(ofWorkload)
		members = append(members, ofWorkload.members...)
		results[i] = result{} // frees the findings, which were copied
	}

	all.findings = append(all.findings, judgeTogether(members, set)...)
	skipAnnotated(all.findings, set.Workloads)
	all.findings = groupBySubject(all.findings)
	return all
}

// judgeTogether applies the rules to each cluster that the members of a set can form.
func judgeTogether(members []*member, set workload.Set) []finding.Finding {
	var findings []finding.Finding
	groups, complete := profileGroups(members)
	if !complete {
		tooMany := finding.Unchecked("more than %d profiles as clusters", maxProfiles)
		findings = finding.Of(checkInput, members[0].workload.At.Mark(tooMany))
	}

	for _, running := range groups {
		findings = append(findings, finding.Of("data-dir", sharedDataDirs(running)...)...)
		moreServers := countServers(running) < countServers(members)
		for _, c := range clustersOf(running, set.Names, moreServers) {
			findings = append(findings, c.diagnose()...)
			for _, rule := range rules() {
				findings = append(findings, finding.Of(rule.check, rule.judge(c)...)...)
			}
		}
	}
	return findings
}

// judgeWorkloads spreads the workloads over the cores, and keeps their order.
func (opts Options) judgeWorkloads(workloads []*workload.Workload) []result {
	results := make([]result, len(workloads))
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for {
				i := int(taken.Add(1)) - 1
				if i >= len(workloads) {
					return
				}
				results[i] = opts.judgeWorkload(workloads[i])
			}
		})
	}
	workers.Wait()
	return results
}

// noAgentFinding returns the finding for input in which no agent is found.
func noAgentFinding(in *input) finding.Finding {
	f := finding.Fail(finding.NoAgent,
		"Give Kubernetes objects, a Compose file or a unit that runs `consul agent`, or --config-dir. "+
			"Render a chart first, with helm template.",
		"there is no Consul agent in the input's %d document(s)", len(in.documents)+len(in.units))
	switch {
	case len(in.documents) > 0:
		f = in.documents[0].At().Mark(f)
	case len(in.units)+len(in.findings) == 0:
		f.Message = "there is no Consul agent: the input is empty"
		f.Hint = "If it came from a pipe, the command before lint probably failed."
	}
	return finding.Of(checkInput, f)[0]
}

// add takes over all of more but its members, which are judged only within their own set.
func (j *result) add(more result) {
	j.findings = append(j.findings, more.findings...)
	j.agents += more.agents
	j.mayHideAgent = j.mayHideAgent || more.mayHideAgent
}

// result is what lint has found in a workload, in a set of workloads or in all of the input.
type result struct {
	findings []finding.Finding
	members  []*member
	// agents counts the containers that start an agent.
	agents int
	// mayHideAgent says that a program which cannot be read may start an agent.
	mayHideAgent bool
}

// judgeWorkload runs the ordinary checks on each agent that a workload starts.
func (opts Options) judgeWorkload(w *workload.Workload) result {
	var all result
	for _, c := range w.Containers {
		found := opts.judgeContainer(w, c)
		all.add(found)
		all.members = append(all.members, found.members...)
	}
	if all.agents > 0 && w.Replicas == workload.UnknownReplicas {
		unknown := finding.Unchecked("what depends on the number of replicas, which the input does not give")
		all.findings = append(all.findings, finding.Of(checkContainer, cmp.Or(w.ReplicasAt, w.At).Mark(unknown))...)
	}
	for i := range all.findings {
		all.findings[i].Subject = finding.Printable(w.Subject)
	}

	// `consul-init prepare` sees all of an agent's settings, and the agent's own container only some.
	// So the two count as one agent, and the first stands for it. Alone, prepare is no member of a cluster.
	isPrepare := func(m *member) bool { return m.launch.Init == "prepare" }
	if i := slices.IndexFunc(all.members, isPrepare); i >= 0 {
		prepare := all.members[i]
		all.members = slices.DeleteFunc(all.members, isPrepare)
		if len(all.members) > 0 {
			all.members = []*member{prepare}
			all.agents--
		}
	}
	return all
}

func (opts Options) judgeContainer(w *workload.Workload, c *workload.Container) result {
	started := launch.Container(c)
	found := result{findings: finding.Of(checkContainer, started.Findings...), mayHideAgent: started.Hidden}
	if len(started.Agents) == 0 {
		return found
	}

	found.agents = 1
	found.findings = append(found.findings, finding.Of(checkContainer, c.Findings...)...)
	for _, invocation := range started.Agents {
		m := &member{workload: w, launch: invocation}
		if fault, failed := m.observe(opts); failed {
			found.findings = append(found.findings, fault)
			continue
		}
		found.findings = append(found.findings, m.check(opts.binary)...)
		found.members = append(found.members, m)
	}
	return found
}
