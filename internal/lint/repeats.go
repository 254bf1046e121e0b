package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// bySubject groups findings in the order in which their subjects first appear, and drops repeats.
func bySubject(findings []finding.Finding) []finding.Finding {
	rank, seen := map[string]int{}, map[finding.Finding]bool{}
	findings = slices.DeleteFunc(findings, func(f finding.Finding) bool {
		rank[f.Subject] = cmp.Or(rank[f.Subject], len(rank)+1)
		repeated := seen[f]
		seen[f] = true
		return repeated
	})
	slices.SortStableFunc(findings, func(a, b finding.Finding) int { return rank[a.Subject] - rank[b.Subject] })
	return findings
}

// shareFaults makes one finding of a fault that several workloads take from one line.
func shareFaults(findings []finding.Finding) (merged []finding.Finding) {
	subjects := map[finding.Finding][]string{}
	for _, f := range findings {
		if f.Code == "" {
			merged = append(merged, f)
			continue
		}
		if subjects[f.About("")] = append(subjects[f.About("")], f.Subject); len(subjects[f.About("")]) == 1 {
			merged = append(merged, f)
		}
	}
	for i, f := range merged {
		if f.Code != "" {
			merged[i].Subject = someOf(subjects[f.About("")])
		}
	}
	return bySubject(merged)
}

func someOf(names []string) string {
	const most = 8
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
