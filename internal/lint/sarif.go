package lint

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// The part of SARIF 2.1.0 that code scanning needs.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name  string      `json:"name"`
				Rules []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		Results []sarifResult `json:"results"`
	}
	sarifRule struct {
		ID               finding.Code `json:"id"`
		ShortDescription sarifText    `json:"shortDescription"`
		FullDescription  sarifText    `json:"fullDescription"`
		Help             sarifText    `json:"help"`
	}
	sarifResult struct {
		RuleID    finding.Code    `json:"ruleId"`
		Level     string          `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
)

// WriteSARIF writes the warnings and failures for a code-scanning service.
func (r Report) WriteSARIF(w io.Writer) error {
	run := sarifRun{Results: []sarifResult{}}
	driver := &run.Tool.Driver
	driver.Name = "consul-init"
	driver.Rules = []sarifRule{}

	for _, f := range r.Findings {
		level := sarifLevel(f.Status)
		if level == "" {
			continue
		}
		if !slices.ContainsFunc(driver.Rules, func(rule sarifRule) bool { return rule.ID == f.Code }) {
			driver.Rules = append(driver.Rules, sarifRuleOf(f))
		}

		f.File = cmp.Or(f.File, r.input)
		text := strings.TrimPrefix(f.Subject+": ", ": ") + f.Message + ". " + f.Hint
		run.Results = append(run.Results, sarifResult{
			RuleID:    f.Code,
			Level:     level,
			Message:   sarifText{Text: strings.TrimSpace(text)},
			Locations: sarifLocations(f),
		})
	}

	return finding.WriteJSON(w, sarifLog{
		Schema:  "https://json.schemastore.org/sarif-2.1.0.json",
		Version: "2.1.0",
		Runs:    []sarifRun{run},
	})
}

// sarifLevel is empty for a status that is not reported.
func sarifLevel(status finding.Status) string {
	switch status {
	case finding.StatusWarn:
		return "warning"
	case finding.StatusFail:
		return "error"
	}
	return ""
}

// sarifRuleOf describes a code by one finding that has it.
func sarifRuleOf(f finding.Finding) sarifRule {
	help := fmt.Sprintf("%s\nTo accept a finding, write `# %s %s` above or beside its line, or pass --skip=%[3]s.",
		f.Hint, ignoreMark, f.Code)
	return sarifRule{
		ID:               f.Code,
		ShortDescription: sarifText{Text: strings.ReplaceAll(string(f.Code), "-", " ")},
		FullDescription:  sarifText{Text: "For example: " + f.Message + "."},
		Help:             sarifText{Text: strings.TrimSpace(help)},
	}
}

func sarifLocations(f finding.Finding) []sarifLocation {
	uri := url.URL{Path: filepath.ToSlash(f.File)}
	if filepath.IsAbs(f.File) {
		uri.Scheme = "file"
		uri.Path = "/" + strings.TrimPrefix(uri.Path, "/")
	}
	var location sarifLocation
	location.Physical.Artifact.URI = uri.String()
	location.Physical.Region.StartLine = max(f.Line, 1)
	return []sarifLocation{location}
}
