package diagnosis

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualShowsRealReports(t *testing.T) {
	page, err := os.ReadFile("../../../docs/troubleshooting.md")
	if err != nil {
		t.Fatal(err)
	}

	clusters := map[string]*Cluster{
		"Following a fix": lostVolumes(),
		"Choosing a side": leftover(),
	}
	for heading, cluster := range clusters {
		t.Run(heading, func(t *testing.T) {
			excerpt := excerptUnder(t, string(page), heading)
			report := reportOn(t, cluster)
			if !patternOf(excerpt).MatchString(report) {
				t.Errorf("the page shows:\n%s\nbut doctor prints:\n%s", excerpt, report)
			}
		})
	}
}

// excerptUnder returns the first text block of a section.
func excerptUnder(t *testing.T, page, heading string) string {
	t.Helper()
	_, section, _ := strings.Cut(page, "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	_, block, _ := strings.Cut(section, "```text\n")
	excerpt, _, _ := strings.Cut(block, "```")
	if excerpt == "" {
		t.Fatalf("the page shows no report under %q", heading)
	}
	return excerpt
}

// patternOf matches a whole report. Three dots stand for lines that are left out, or for the rest of a line.
func patternOf(excerpt string) *regexp.Regexp {
	pattern := "^"
	for line := range strings.Lines(excerpt) {
		start, isShortened := strings.CutSuffix(line, "...\n")
		switch {
		case !isShortened:
			pattern += regexp.QuoteMeta(line)
		case start == "":
			pattern += `(?:.*\n)+`
		default:
			pattern += regexp.QuoteMeta(start) + `.+\n`
		}
	}
	return regexp.MustCompile(pattern + "$")
}
