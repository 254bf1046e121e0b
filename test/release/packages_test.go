//go:build release && linux

package release

import (
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

// checkPackages only unpacks them. `make test-hosts` installs them under systemd.
func checkPackages(t *testing.T, dist, native string) {
	named := func(arch, format string) string {
		return filepath.Join(dist, "consul-init_v1.2.3_linux_"+arch+"."+format)
	}
	for arch, rpmArch := range map[string]string{"amd64": "x86_64", "arm64": "aarch64"} {
		run(t, dist, nil, "lintian", "--fail-on", "error", named(arch, "deb"))
		deb := run(t, dist, nil, "dpkg-deb", "--show", "--showformat", "${Version} ${Architecture}", named(arch, "deb"))
		rpm := run(t, dist, nil, "rpm", "--dbpath", t.TempDir(), "--query", "--queryformat", "%{VERSION} %{ARCH}", "--package", named(arch, "rpm"))
		if deb != "1.2.3-1 "+arch || rpm != "1.2.3 "+rpmArch {
			t.Errorf("for %s the deb is %q, and the rpm %q", arch, deb, rpm)
		}
	}

	for format, unpack := range map[string]string{"deb": `dpkg-deb --extract "$0" .`, "rpm": `rpm2archive - < "$0" | tar -xz`} {
		root := t.TempDir()
		run(t, root, nil, "sh", "-ec", unpack, named(runtime.GOARCH, format))
		run(t, root, nil, "cmp", native, "usr/bin/consul-init")
		unit := map[string]string{"deb": "lib", "rpm": "usr/lib"}[format] + "/systemd/system/consul-init-watch.service"
		run(t, ".", nil, "cmp", filepath.Join(dist, "../deploy/systemd/consul-init-watch.service"), filepath.Join(root, unit))
		run(t, root, nil, "grep", "^ExecStart=/usr/bin/consul-init run ", "usr/share/consul-init/consul-init.conf")
		const complete = `. usr/share/bash-completion/completions/consul-init; COMP_WORDS=(consul-init probe --vo) COMP_CWORD=2; _consul_init; echo "$COMPREPLY"`
		if got := run(t, root, nil, "bash", "-c", complete); got != "--voter" {
			t.Errorf("the %s completes --vo to %q", format, got)
		}
		manMatchesHelp(t, root)
	}
}

func manMatchesHelp(t *testing.T, root string) {
	t.Helper()
	page := run(t, root, []string{"MANWIDTH=500"}, "man", "--local-file", "usr/share/man/man1/consul-init.1.gz")
	for _, command := range []string{"run", "check", "probe", "wait", "leave", "lint", "doctor"} {
		flags := regexp.MustCompile(`(?m)^ +(--[a-z-]+)`).FindAllStringSubmatch(run(t, root, nil, "usr/bin/consul-init", command, "--help"), -1)
		if len(flags) == 0 || !strings.Contains(page, "\n   "+command+"\n") {
			t.Errorf("%s has %d flags, or no section in the man page", command, len(flags))
		}
		for _, flag := range flags {
			if !strings.Contains(page, "  "+flag[1]) {
				t.Errorf("the man page lacks %s of %s", flag[1], command)
			}
		}
	}
}
