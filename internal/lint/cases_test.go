package lint

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

func cases(t testing.TB) map[string]*txtar.Archive {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join("testdata", "*.txtar"))
	archives := map[string]*txtar.Archive{}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		archives[filepath.Base(path)] = archive
	}
	if len(archives) == 0 {
		t.Fatal("there are no cases")
	}
	return archives
}

// TestCases lints each directory of each archive in testdata. A comment such as
// "#! fail key-invalid" marks the line of each fault, and there must be no other.
func TestCases(t *testing.T) {
	mark := regexp.MustCompile(`#! (\w+ [\w-]+)`)
	for name, archive := range cases(t) {
		want := map[string][]string{}
		root := t.TempDir()
		for _, file := range archive.Files {
			dir, _, _ := strings.Cut(file.Name, "/")
			want[dir] = append(want[dir], nil...)
			for i, line := range strings.Split(string(file.Data), "\n") {
				for _, found := range mark.FindAllStringSubmatch(line, -1) {
					want[dir] = append(want[dir], fmt.Sprintf("%s:%d %s", filepath.FromSlash(file.Name), i+1, found[1]))
				}
			}
			path := filepath.Join(root, file.Name)
			if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(path, file.Data, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		for dir, marks := range want {
			t.Run(name+"/"+dir, func(t *testing.T) {
				t.Chdir(root)
				report, err := Lint(t.Context(), options(dir))
				slices.Sort(marks)
				if err != nil || !slices.Equal(faults(report), marks) {
					var text strings.Builder
					_ = report.WriteText(&text)
					t.Errorf("want %v, got %v (%v):\n%s", marks, faults(report), err, &text)
				}
			})
		}
	}
}
