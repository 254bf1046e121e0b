//go:build containers

// Package sandbox runs programs in Linux namespaces that end with the test.
// A sandbox has no route to any other network, and leaves no process or mount behind.
package sandbox

import (
	_ "embed"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
)

//go:embed isolate.sh
var isolate string

// Root says who a sandbox's root user is on the host.
type Root int

const (
	// HostRoot can read the repository and Go's caches.
	HostRoot Root = iota
	// UnprivilegedRoot is nobody on the host, so the kernel denies it the host's cgroups and sysctls.
	UnprivilegedRoot
)

// unprivilegedIDs lies far above the IDs of ordinary users.
var unprivilegedIDs = []syscall.SysProcIDMap{{ContainerID: 0, HostID: 1 << 30, Size: 1 << 16}}

// Sandbox is a set of namespaces, with a private /run.
type Sandbox struct {
	// Shell runs commands inside all of the namespaces.
	Shell
	pid string
}

// Start makes a sandbox that lasts until the test ends.
func Start(t *testing.T, root Root) *Sandbox {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Fatal("this test makes namespaces and maps user IDs: run it as root")
	}
	// PID 1 ends when its input closes, even if the test is killed, and takes all else with it.
	pidOne := exec.Command(Program(t, "dumb-init"), "cat")
	pidOne.Dir = "/"
	pidOne.SysProcAttr = namespaces(root)
	lifeline, err := pidOne.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := pidOne.Start(); err != nil {
		t.Fatalf("making namespaces: %v", err)
	}
	t.Cleanup(func() {
		_ = lifeline.Close()
		if err := pidOne.Wait(); err != nil {
			t.Errorf("ending the sandbox: %v", err)
		}
	})

	box := &Sandbox{pid: strconv.Itoa(pidOne.Process.Pid)}
	box.Shell = Shell{
		enter: []string{Program(t, "nsenter"), "--target", box.pid, "--mount", "--net", "--pid", "--uts", "--ipc"},
		dir:   "/",
		env: []string{
			"PATH=/run/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
			"HOME=/run/home",
			"TMPDIR=/run/tmp",
		},
	}
	if root == UnprivilegedRoot {
		box.enter = append(box.enter, "--user")
	}
	Program(t, "ip")
	box.Run(t, isolate)
	return box
}

func namespaces(root Root) *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID |
			syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
	}
	if root == UnprivilegedRoot {
		attr.Cloneflags |= syscall.CLONE_NEWUSER
		attr.UidMappings = unprivilegedIDs
		attr.GidMappings = unprivilegedIDs
		attr.GidMappingsEnableSetgroups = true
		attr.Credential = &syscall.Credential{}
	}
	return attr
}

// NetworkShell runs commands with the host's files and the sandbox's network.
func (s *Sandbox) NetworkShell() Shell {
	shell := Host()
	shell.enter = []string{s.enter[0], "--target", s.pid, "--net"}
	return shell
}

// Write makes a file in the sandbox.
func (s *Sandbox) Write(t *testing.T, path string, content io.Reader) {
	t.Helper()
	s.With("FILE="+path).Feed(t, content, `mkdir -p "${FILE%/*}"; cat > "$FILE"`)
}

// Install copies a program of the host into /run/bin, since the sandbox may be unable to read it where it is.
func (s *Sandbox) Install(t *testing.T, name, hostPath string) {
	t.Helper()
	program, err := os.Open(hostPath)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = program.Close() }()
	s.With("NAME="+name).Feed(t, program, `cat > "/run/bin/$NAME"; chmod +x "/run/bin/$NAME"`)
}
