package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// bySubject groups findings in the order in which their subjects first appear, and drops repeats.
func bySubject(findings []finding.Finding) []finding.Finding {
	var subjects []string
	indexes := map[string][]int{}
	for i, f := range findings {
		if indexes[f.Subject] = append(indexes[f.Subject], i); len(indexes[f.Subject]) == 1 {
			subjects = append(subjects, f.Subject)
		}
	}
	grouped, seen := make([]finding.Finding, 0, len(findings)), map[finding.Finding]bool{}
	for _, subject := range subjects {
		for _, i := range indexes[subject] {
			if f := findings[i]; !seen[f] {
				grouped, seen[f] = append(grouped, f), true
			}
		}
		for _, i := range indexes[subject] {
			delete(seen, findings[i])
		}
	}
	return grouped
}

// shareFaults makes one finding of a fault that several workloads take from one line.
func shareFaults(findings []finding.Finding) []finding.Finding {
	subjects := map[finding.Finding][]string{}
	merged := slices.DeleteFunc(findings, func(f finding.Finding) bool {
		if f.Code == "" {
			return false
		}
		subjects[f.About("")] = append(subjects[f.About("")], f.Subject)
		return len(subjects[f.About("")]) > 1
	})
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
