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
	checkMetadata(t, dist, "amd64", "x86_64")
	checkMetadata(t, dist, "arm64", "aarch64")

	for _, format := range []struct{ name, unpack, unitDir string }{
		{name: "deb", unpack: `dpkg-deb --extract "$0" .`, unitDir: "lib/systemd/system"},
		{name: "rpm", unpack: `rpm2archive - < "$0" | tar -xz`, unitDir: "usr/lib/systemd/system"},
	} {
		root := t.TempDir()
		run(t, root, nil, "sh", "-ec", format.unpack, packagePath(dist, runtime.GOARCH, format.name))

		const unit = "consul-init-watch.service"
		run(t, root, nil, "cmp", native, "usr/bin/consul-init")
		run(t, root, nil, "cmp", filepath.Join(dist, "../deploy/systemd", unit), filepath.Join(format.unitDir, unit))
		for _, name := range licenseFiles {
			run(t, root, nil, "cmp", filepath.Join(filepath.Dir(native), name), "usr/share/licenses/consul-init/"+name)
		}
		run(t, root, nil, "grep", "^ExecStart=/usr/bin/consul-init run ", "usr/share/consul-init/consul-init.conf")
		if got := run(t, root, nil, "bash", "-c", completeAFlag); got != "--voter" {
			t.Errorf("the %s completes --vo to %q", format.name, got)
		}
		manMatchesHelp(t, root)
	}
}

const completeAFlag = `. usr/share/bash-completion/completions/consul-init
COMP_WORDS=(consul-init probe --vo) COMP_CWORD=2
_consul_init
echo "$COMPREPLY"`

func packagePath(dist, arch, format string) string {
	return filepath.Join(dist, "consul-init_v1.2.3_linux_"+arch+"."+format)
}

func checkMetadata(t *testing.T, dist, arch, rpmArch string) {
	t.Helper()
	debPath := packagePath(dist, arch, "deb")
	run(t, dist, nil, "lintian", "--fail-on", "error", debPath)
	deb := run(t, dist, nil, "dpkg-deb", "--show", "--showformat", "${Version} ${Architecture}", debPath)
	rpm := run(t, dist, nil, "rpm", "--dbpath", t.TempDir(),
		"--query", "--queryformat", "%{VERSION} %{ARCH}", "--package", packagePath(dist, arch, "rpm"))
	if deb != "1.2.3-1 "+arch || rpm != "1.2.3 "+rpmArch {
		t.Errorf("for %s the deb is %q, and the rpm %q", arch, deb, rpm)
	}
}

func manMatchesHelp(t *testing.T, root string) {
	t.Helper()
	page := run(t, root, []string{"MANWIDTH=500"}, "man", "--local-file", "usr/share/man/man1/consul-init.1.gz")
	for _, command := range []string{"run", "check", "probe", "wait", "leave", "lint", "doctor"} {
		help := run(t, root, nil, "usr/bin/consul-init", command, "--help")
		flags := regexp.MustCompile(`(?m)^ +(--[a-z-]+)`).FindAllStringSubmatch(help, -1)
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
