//go:build containers && life

package systemd_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/containers/manual"
)

const dropInCommand = "/usr/share/consul-init/drop-in"

// receive copies a file of this machine to the host.
func (h host) receive(from, to string) {
	h.t.Helper()
	file, err := os.Open(from)
	if err != nil {
		h.t.Fatalf("%v: `make test-hosts` provides the file for %s", err, to)
	}
	defer func() { _ = file.Close() }()
	h.With("FILE="+to).Feed(h.t, file, `cat > "$FILE.new"; chmod 755 "$FILE.new"; mv "$FILE.new" "$FILE"`)
}

// receivePackage gives the host /tmp/package.FORMAT, a /usr/share of its own, and a database of packages.
func (h host) receivePackage(format string) {
	h.t.Helper()
	h.receive(filepath.Join(os.Getenv("DIST"), "consul-init_test_linux_"+runtime.GOARCH+"."+format), "/tmp/package."+format)
	h.run(`rm /usr/share; mkdir -p /usr/share /var/tmp /var/lib/dpkg/{info,updates}; ln -s /host/share/dpkg /usr/share/`)
	// dpkg removes a directory that no other package has, so this one owns systemd's.
	h.write("/var/lib/dpkg/status", `Package: base
Status: install ok installed
Version: 1
Architecture: all
Maintainer: none
Description: the host`)
	h.write("/var/lib/dpkg/info/base.list", "/lib\n/lib/systemd\n/lib/systemd/system\n/lib/systemd/system/consul.service")
}

func (h host) turnOn() string {
	return manual.Open(h.t, "hosts.md").Commands(h.t, "Install a package")
}

func TestPackages(t *testing.T) {
	// The host's files belong to no package, so rpm cannot know that there is a /bin/sh.
	for format, manager := range map[string]struct{ install, remove string }{
		"deb": {install: "dpkg --install /tmp/package.deb", remove: "dpkg --remove consul-init"},
		"rpm": {install: "rpm --upgrade --replacepkgs --nodeps /tmp/package.rpm", remove: "rpm --erase consul-init"},
	} {
		t.Run(format, func(t *testing.T) {
			h := newHost(t, loneServer)
			h.receivePackage(format)
			h.run("systemctl start consul")
			h.await("consul kv put kept yes")
			expectUndisturbed := func(script string) {
				t.Helper()
				before := h.mainPID()
				h.run(script)
				if h.mainPID() != before {
					t.Errorf("%s restarted the agent", strings.TrimSpace(script))
				}
			}
			const command = "systemctl show --property ExecStart consul"

			expectUndisturbed(manager.install)
			h.says("0", command, "argv[]=/usr/bin/consul agent")
			h.says("3", "systemctl is-active consul-init-watch")
			h.says("64", dropInCommand+" of", "on or off")

			const own = "/etc/systemd/system/consul.service.d/own.conf"
			h.write(own, "[Service]\nExecStart=\nExecStart=/usr/bin/consul agent -config-dir=/etc/consul.d/ -data-dir=/elsewhere")
			h.says("78", h.turnOn(), "put your own command in it")
			h.run("rm " + own)

			expectUndisturbed(h.turnOn() + h.turnOn())
			h.run("systemctl restart consul; consul-init wait --timeout=1m; systemctl enable --now consul-init-watch")
			// An upgrade of the package turns nothing off, and moves watch to the new binary.
			const watchPID = "systemctl show --property MainPID --value consul-init-watch"
			expectUndisturbed(manager.install)
			h.await(`test /proc/$(` + watchPID + `)/exe -ef /usr/bin/consul-init`)
			h.says("0", command+"; systemctl is-active consul-init-watch", "argv[]=/usr/bin/consul-init run")

			expectUndisturbed(manager.remove)
			h.says("3", "systemctl is-active consul-init-watch")
			h.says("1", "find /usr/bin /usr/share/ /etc/systemd | grep consul-init")
			h.run("systemctl restart consul")
			h.await("consul kv get kept")

			// A systemctl that fails blocks neither an installation nor a removal.
			h.run(`mount --bind /bin/false "$(command -v systemctl)"`)
			h.says("0", manager.install, "could not restart")
			h.says("0", manager.remove, "could not stop")
			h.says("1", "test -e /usr/bin/consul-init")
			h.run(`umount "$(command -v systemctl)"`)
		})
	}
}
