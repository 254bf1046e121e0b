package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// groupBySubject groups findings in the order in which their subjects first appear, and drops repeats.
func groupBySubject(findings []finding.Finding) []finding.Finding {
	var subjects []string
	indexes := map[string][]int{}
	for i, f := range findings {
		if indexes[f.Subject] == nil {
			subjects = append(subjects, f.Subject)
		}
		indexes[f.Subject] = append(indexes[f.Subject], i)
	}

	grouped := make([]finding.Finding, 0, len(findings))
	for _, subject := range subjects {
		seen := map[finding.Finding]bool{}
		for _, i := range indexes[subject] {
			if f := findings[i]; !seen[f] {
				seen[f] = true
				grouped = append(grouped, f)
			}
		}
	}
	return grouped
}

// mergeSharedFaults makes one finding of a fault that several workloads take from one line.
func mergeSharedFaults(findings []finding.Finding) []finding.Finding {
	// subjects holds, for each fault without its subject, the workloads that have it.
	subjects := map[finding.Finding][]string{}
	merged := slices.DeleteFunc(findings, func(f finding.Finding) bool {
		if f.Code == "" {
			return false
		}
		fault := f.About("")
		subjects[fault] = append(subjects[fault], f.Subject)
		isRepeat := len(subjects[fault]) > 1
		return isRepeat
	})
	for i, f := range merged {
		if f.Code != "" {
			merged[i].Subject = shortList(subjects[f.About("")])
		}
	}
	return groupBySubject(merged)
}

// shortList joins the first names with commas, and counts the rest.
func shortList(names []string) string {
	const most = 8
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
