//go:build unix

package agentconfig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/consul-init/consul-init/internal/host/machine"
)

func loadDir(dir string) *Config {
	return Load(machine.Local(), []string{"-config-dir", dir}, nil)
}

func sparse(path string, size int64) error {
	return errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, size))
}

func TestLimitsAndOddFiles(t *testing.T) {
	many := func(count int, size int64) func(string) error {
		return func(path string) (err error) {
			for i := range count {
				err = errors.Join(err, sparse(fmt.Sprint(path, i, ".json"), size))
			}
			return err
		}
	}
	text := func(content string) func(string) error {
		return func(path string) error { return os.WriteFile(path, []byte(content), 0o600) }
	}
	for name, c := range map[string]struct {
		make func(path string) error
		want string
	}{
		"large":          {func(path string) error { return sparse(path, maxFileSize+1) }, "limit of 8 MiB"},
		"large together": {many(9, maxFileSize), "limit of 64 MiB"},
		"many":           {many(maxFiles+1, 0), "limit of 10000"},
		"as many as may": {many(maxFiles, 0), ""},
		"deep HCL":       {text("a = " + strings.Repeat("[", 1<<20)), "nests deeper"},
		"deep JSON":      {text(strings.Repeat(`{"a":`, 1<<20)), "nests deeper"},
		"braces in text": {text("# " + strings.Repeat("{", 500) + "\na = \"" + strings.Repeat("[", 500) + `"`), ""},
		"FIFO":           {func(path string) error { return syscall.Mkfifo(path, 0o600) }, ""},
		"dead symlink":   {func(path string) error { return os.Symlink("gone.hcl", path) }, "leads nowhere"},
		"symlink loop":   {func(path string) error { return os.Symlink(path, path) }, "leads nowhere"},
		"masked":         {func(path string) error { return os.Symlink(os.DevNull, path) }, ""},
	} {
		dir := t.TempDir()
		if err := c.make(filepath.Join(dir, "a.hcl")); err != nil {
			t.Fatal(err)
		}
		wantCount := 1
		if c.want == "" {
			wantCount = 0
		}
		got := loadDir(dir).FileProblems
		if len(got) != wantCount || !strings.Contains(fmt.Sprint(got), c.want) {
			t.Errorf("%s: got %.200v, want %q", name, got, c.want)
		}
	}
}

func FuzzDocument(f *testing.F) {
	for _, seed := range []string{
		`{"ports": [{"http": 1}]}`,
		"acl { tokens { agent = <<E\nx\nE\n} }",
		"a = 1\r\nb = \xff",
		`{"a":1,}`,
		"retry_join = [1]",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, format := range []string{"json", "hcl"} {
			for _, p := range Validate("file", format, []byte(text+"hunter2"+text)) {
				if p.Cause == "" || p.Fix == "" || p.Source != "file" || strings.Contains(p.Cause+p.Fix, "hunter2") {
					t.Fatalf("%q as %s gives %+v", text, format, p)
				}
			}
			Validate("file", format, []byte(text))
		}
	})
}
