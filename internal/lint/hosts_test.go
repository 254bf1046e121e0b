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
		"sound":        {hosts: []string{seeds, seeds, seeds}},
		"one of three": {hosts: []string{`bind_addr = "10.0.0.1"` + "\n" + seeds}},
		"same seeds": {
			hosts: []string{seeds, seeds, seeds + `datacenter = "east"`},
			want:  []string{"c:5 fail datacenter-mismatch"},
		},
		"same provider": {
			hosts: []string{
				`retry_join = ["provider=x"]`,
				`retry_join = ["provider=x"]`,
				"retry_join = [\"provider=x\"]\nbootstrap_expect = 5",
			},
			want: []string{"c:3 fail expect-mismatch"},
		},
		"too few": {
			hosts: []string{`retry_join = ["b"]`, `retry_join = ["a"]`},
			want:  []string{"a:3 fail too-few-servers", "b:3 fail too-few-servers"},
		},
		"copied": {
			hosts: []string{seeds, seeds + `bind_addr = "10.0.0.2"`, seeds + `bind_addr = "10.0.0.2"`},
			want:  []string{"c:5 fail shared-identity"},
		},
		"loopback": {
			hosts: []string{seeds, seeds, seeds + `bind_addr = "127.0.0.1"`},
			want:  []string{"c:5 fail unreachable"},
		},
		"port": {
			hosts: []string{"bind_addr = \"10.0.0.1\"\nports { serf_lan = 9301 }", `retry_join = ["10.0.0.1"]`},
			want:  []string{"b:4 fail peer-port"},
		},
		"one machine": {
			hosts: []string{
				`bind_addr = "127.0.0.1"`,
				"bind_addr = \"127.0.0.1\"\nports { serf_lan = 9301 }\nretry_join = [\"127.0.0.1:8301\"]",
			},
		},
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
	write(t, "consul.service", `[Service]
EnvironmentFile=/srv/lint-test/consul.env
ExecStart=/usr/bin/consul agent -config-dir=/srv/lint-test -data-dir=${DATA}
`)
	for _, dir := range []string{"a", "b"} {
		write(t, dir+"/consul.env", "DATA=/opt/consul\n")
		write(t, dir+"/consul.json", `{"node_name": "`+dir+`"}`)
	}
	opts := options("consul.service")
	opts.ConfigDirs = []string{"a", "b", "b/"}
	opts.Standard = finding.Standard{Strict: true, FailUnchecked: true}
	report, err := Lint(t.Context(), opts)
	if err != nil || !report.OK || report.Agents != 2 {
		t.Errorf("both must be read in full (%v):\n%s", err, printed(t, report))
	}
}
