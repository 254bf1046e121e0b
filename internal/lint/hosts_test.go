package lint

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

func TestConfigDirsAreComparedAsWorkloadsAre(t *testing.T) {
	const server = "data_dir = \"/opt/consul\"\nserver = true\nbootstrap_expect = 3\n"
	const seeds = "retry_join = [\"10.0.0.1\", \"10.0.0.2\", \"10.0.0.3\"]\n"
	for name, c := range map[string]struct {
		// hosts are each one's last lines, from line 4 on.
		hosts []string
		want  []string
	}{
		"sound":         {[]string{seeds, seeds, seeds}, nil},
		"one of three":  {[]string{`bind_addr = "10.0.0.1"` + "\n" + seeds}, nil},
		"same seeds":    {[]string{seeds, seeds, seeds + `datacenter = "east"`}, []string{"c:5 fail datacenter-mismatch"}},
		"same provider": {[]string{`retry_join = ["provider=x"]`, `retry_join = ["provider=x"]`, "retry_join = [\"provider=x\"]\nbootstrap_expect = 5"}, []string{"c:3 fail expect-mismatch"}},
		"too few":       {[]string{`retry_join = ["b"]`, `retry_join = ["a"]`}, []string{"a:3 fail too-few-servers", "b:3 fail too-few-servers"}},
		"copied":        {[]string{seeds, seeds + `bind_addr = "10.0.0.2"`, seeds + `bind_addr = "10.0.0.2"`}, []string{"c:5 fail shared-identity"}},
		"loopback":      {[]string{seeds, seeds, seeds + `bind_addr = "127.0.0.1"`}, []string{"c:5 fail unreachable"}},
		"port":          {[]string{"bind_addr = \"10.0.0.1\"\nports { serf_lan = 9301 }", `retry_join = ["10.0.0.1"]`}, []string{"b:4 fail peer-port"}},
		"one machine": {[]string{
			`bind_addr = "127.0.0.1"`, "bind_addr = \"127.0.0.1\"\nports { serf_lan = 9301 }\nretry_join = [\"127.0.0.1:8301\"]",
		}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			opts := options()
			for i, text := range c.hosts {
				dir := string(rune('a' + i))
				write(t, filepath.Join(dir, "consul.hcl"), server+text+"\n")
				opts.ConfigDirs = append(opts.ConfigDirs, dir)
			}
			report, err := Lint(t.Context(), opts)
			got := faults(report)
			for i := range got {
				got[i] = strings.Replace(filepath.ToSlash(got[i]), "/consul.hcl", "", 1)
			}
			if err != nil || !slices.Equal(got, c.want) || report.Agents != len(c.hosts) {
				t.Errorf("want %v, got %v (%v):\n%s", c.want, got, err, printed(t, report))
			}
		})
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestALoneUnitRunsEachConfigDir(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "consul.service", "[Service]\nEnvironmentFile=/srv/lint-test/consul.env\nExecStart=/usr/bin/consul agent -config-dir=/srv/lint-test -data-dir=${DATA}\n")
	for _, dir := range []string{"a", "b"} {
		write(t, dir+"/consul.env", "DATA=/opt/consul\n")
		write(t, dir+"/consul.json", `{"node_name": "`+dir+`"}`)
	}
	opts := options("consul.service")
	opts.ConfigDirs, opts.Standard = []string{"a", "b", "b/"}, finding.Standard{Strict: true, FailUnchecked: true}
	if report, err := Lint(t.Context(), opts); err != nil || !report.OK || report.Agents != 2 {
		t.Errorf("both must be read in full (%v):\n%s", err, printed(t, report))
	}
}
