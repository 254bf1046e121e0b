//go:build containers

package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Step is one sh block of a page whose commands run on several hosts.
type Step struct {
	Heading string
	// Place is the bold text after "on" in the prose before the block, such as "each server".
	Place    string
	Commands string
	// Output is the text block that follows it under the same heading, if there is one.
	Output string
}

var placeInProse = regexp.MustCompile(`\b[Oo]n \*\*([^*]+)\*\*`)

// Steps returns all sh blocks of a page under docs/, in order. It fails the test if one does not say where it runs.
func Steps(t *testing.T, name string) []Step {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(Repository(t), "docs", name))
	if err != nil {
		t.Fatal(err)
	}

	var steps []Step
	var heading, place, openFence string
	for line := range strings.Lines(string(text)) {
		last := len(steps) - 1
		switch {
		case openFence == "" && line == "```sh\n":
			if place == "" {
				t.Fatalf("docs/%s does not say where a block under %q runs", name, heading)
			}
			steps = append(steps, Step{Heading: heading, Place: place})
			place = ""
			openFence = line
		case openFence == "" && strings.HasPrefix(line, "```"):
			openFence = line
		case openFence == "" && strings.HasPrefix(line, "#"):
			heading = strings.Trim(line, "# \n")
		case openFence == "":
			if match := placeInProse.FindStringSubmatch(line); match != nil {
				place = match[1]
			}
		case line == "```\n":
			openFence = ""
		case openFence == "```sh\n":
			steps[last].Commands += line
		case openFence == "```text\n" && last >= 0 && steps[last].Heading == heading:
			steps[last].Output += line
		}
	}
	return steps
}

// Shows reports whether the output has each line that the page shows, however it is spaced. A line of "..." is skipped.
func (s Step) Shows(output string) bool {
	printed := map[string]bool{"...": true}
	for line := range strings.Lines(output) {
		printed[strings.Join(strings.Fields(line), " ")] = true
	}
	for line := range strings.Lines(s.Output) {
		if !printed[strings.Join(strings.Fields(line), " ")] {
			return false
		}
	}
	return true
}
