//go:build containers

// Package manual hands tests the commands of a page under docs/, so that the page cannot go stale.
package manual

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Page holds the sh blocks of a page, by the heading above them.
type Page struct {
	name   string
	blocks map[string]string
	taken  map[string]bool
}

// Repository returns the root of the source tree.
func Repository(t *testing.T) string {
	t.Helper()
	// Go runs a test in its package's directory, which is test/containers/NAME.
	root, err := filepath.Abs("../../..")
	if err != nil {
		t.Fatal(err)
	}
	return root
}

// Open reads a page under docs/.
func Open(t *testing.T, name string) *Page {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(Repository(t), "docs", name))
	if err != nil {
		t.Fatal(err)
	}
	page := &Page{name: name, blocks: map[string]string{}, taken: map[string]bool{}}
	var heading, openFence string
	for line := range strings.Lines(string(text)) {
		switch {
		case openFence == "" && strings.HasPrefix(line, "#"):
			heading = strings.Trim(line, "# \n")
		case openFence == "" && strings.HasPrefix(line, "```"):
			openFence = line
		case line == "```\n":
			openFence = ""
		case openFence == "```sh\n":
			page.blocks[heading] += line
		}
	}
	return page
}

// Commands returns the commands under a heading, as one script.
func (p *Page) Commands(t *testing.T, heading string) string {
	t.Helper()
	script, found := p.blocks[heading]
	if !found {
		t.Fatalf("docs/%s has no commands under %q", p.name, heading)
	}
	p.taken[heading] = true
	return script
}

// RequireAllTaken fails the test if the page has commands that it did not ask for.
func (p *Page) RequireAllTaken(t *testing.T) {
	t.Helper()
	for heading := range p.blocks {
		if !p.taken[heading] {
			t.Errorf("no test runs the commands under %q in docs/%s", heading, p.name)
		}
	}
}
