package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/vishvananda/netlink"
)

const isolatedVariable = "RIG_ISOLATED"

// Isolated runs body in a copy of this process that has network and mount
// namespaces of its own, so that no packet reaches the machine's network or
// resolver. It returns body's exit code. It needs no privileges where the
// kernel allows user namespaces.
//
// A report of the race detector on consul-init makes the exit code 1.
func Isolated(body func(Tools) int) int {
	run := reexecute
	if os.Getenv(isolatedVariable) != "" {
		run = func() (int, error) { return runInSandbox(body) }
	}
	code, err := run()
	if err != nil {
		fmt.Fprintln(os.Stderr, "rig:", err)
		return 1
	}
	return code
}

func runInSandbox(body func(Tools) int) (int, error) {
	if err := enterSandbox(); err != nil {
		return 0, err
	}
	tools, err := mountTools()
	if err != nil {
		return 0, err
	}
	races, err := NewRaceLog(os.TempDir())
	if err != nil {
		return 0, err
	}
	// Command passes this on, and so does testscript.
	if err := os.Setenv("GORACE", races.Options()); err != nil {
		return 0, err
	}

	code := body(tools)
	return code, races.Err()
}

// mountTools puts the programs in the temporary directory, because other users
// may not be able to reach the checkout, where they may lie.
func mountTools() (Tools, error) {
	tools := Tools{
		Consul:     filepath.Join(os.TempDir(), "consul"),
		ConsulInit: filepath.Join(os.TempDir(), "consul-init"),
		Release:    filepath.Join(os.TempDir(), "release", "consul-init"),
	}
	return tools, errors.Join(
		mountFile(os.Getenv("CONSUL"), tools.Consul),
		mountFile(os.Getenv("CONSUL_INIT"), tools.ConsulInit),
		mountFile(os.Getenv("RELEASE_BUILD"), tools.Release),
	)
}

func mountFile(source, target string) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(target, nil, 0o755); err != nil {
		return err
	}
	if err := syscall.Mount(source, target, "", syscall.MS_BIND, ""); err != nil {
		return fmt.Errorf("mounting %s: %w", source, err)
	}
	return nil
}

func reexecute() (int, error) {
	dir, err := os.MkdirTemp("", "rig")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	// Some tests run the tools as another user.
	if err := os.Chmod(dir, 0o755); err != nil {
		return 0, err
	}
	tools, err := FindTools(filepath.Join(dir, "built"))
	if err != nil {
		return 0, err
	}
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	cmd.Env = append(os.Environ(), isolatedVariable+"=1", "TMPDIR="+dir,
		"CONSUL="+tools.Consul, "CONSUL_INIT="+tools.ConsulInit, "RELEASE_BUILD="+tools.Release)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS,
		Pdeathsig:  syscall.SIGKILL,
	}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	runtime.LockOSThread() // Pdeathsig follows the thread
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode(), nil
	}
	if err != nil {
		return 0, fmt.Errorf("cannot make namespaces: run as root, or allow unprivileged user namespaces: %w", err)
	}
	return 0, nil
}

func enterSandbox() error {
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("cannot mount in a namespace: run as root, or allow unprivileged user namespaces: %w", err)
	}
	err := coverFile("/etc/resolv.conf", filepath.Join(os.TempDir(), "resolv.conf"), "nameserver 127.0.0.1\nsearch .\n")
	if err != nil {
		return err
	}
	return linkUp("lo")
}

// coverFile hides target, in this mount namespace, behind a new file at path.
func coverFile(target, path, content string) error {
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		return err
	}
	return syscall.Mount(path, target, "", syscall.MS_BIND, "")
}

func linkUp(name string, prefixes ...string) error {
	link, err := netlink.LinkByName(name)
	if err != nil {
		return err
	}
	for _, prefix := range prefixes {
		addr, err := netlink.ParseAddr(prefix)
		if err != nil {
			return err
		}
		addr.Flags = syscall.IFA_F_NODAD
		if err := netlink.AddrAdd(link, addr); err != nil {
			return err
		}
	}
	return netlink.LinkSetUp(link)
}
