package rig

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
)

// Host is a machine: network, mount and host name namespaces, held by one
// thread. What that thread starts lives in them, and dies with it.
type Host struct {
	Name string
	Addr netip.Addr
	// Dir is the host's scratch directory.
	Dir string

	tasks chan func()
	ns    netns.NsHandle

	mu        sync.Mutex
	processes []*Process
}

func newHost(name string, addr netip.Addr, dir string) (*Host, error) {
	h := &Host{Name: name, Addr: addr, Dir: dir, tasks: make(chan func())}
	go h.serve()
	return h, h.Do(func() (err error) {
		if err := syscall.Unshare(syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWUTS); err != nil {
			return err
		}
		h.ns, err = netns.Get()
		return errors.Join(err, os.MkdirAll(dir, 0o755), syscall.Sethostname([]byte(name)), linkUp("lo"))
	})
}

func (h *Host) serve() {
	onThrowawayThread(func() {
		for task := range h.tasks {
			task()
		}
	})
}

// onThrowawayThread runs f on a thread that ends with it. That cannot be the
// main thread, which never ends and which /proc/self describes.
func onThrowawayThread(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if syscall.Gettid() == os.Getpid() {
			defer runtime.UnlockOSThread()
			onThrowawayThread(f)
			return
		}
		f()
	}()
	<-done
}

// Do runs f inside the host. Goroutines that f starts are outside it.
func (h *Host) Do(f func() error) error {
	result := make(chan error)
	h.tasks <- func() { result <- f() }
	return <-result
}

// Start starts cmd on the host.
func (h *Host) Start(cmd *exec.Cmd) (p *Process, err error) {
	err = h.Do(func() error {
		p, err = Start(cmd)
		return err
	})
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.processes = append(h.processes, p)
	return p, nil
}

// Dial connects from the host to a literal address.
func (h *Host) Dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	onThrowawayThread(func() {
		err = netns.Set(h.ns)
		if err == nil {
			conn, err = new(net.Dialer).DialContext(ctx, network, address)
		}
	})
	return conn, err
}

// SetResolvConf replaces the host's /etc/resolv.conf.
func (h *Host) SetResolvConf(content string) error { return h.Cover("/etc/resolv.conf", content) }

// Cover replaces a file of the machine, for this host alone.
func (h *Host) Cover(target, content string) error {
	return h.Do(func() error { return coverFile(target, filepath.Join(h.Dir, filepath.Base(target)), content) })
}

// AddAddress gives the host's interface one more address, such as 10.1.0.5/24.
func (h *Host) AddAddress(prefix string) error {
	return h.Do(func() error { return linkUp("eth0", prefix) })
}

// Logs returns the output of all that was started on the host.
func (h *Host) Logs() (text string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, p := range h.processes {
		text += fmt.Sprintf("--- %s (%v), pid %d\n%s", h.Name, h.Addr, p.PID(), p.Output())
	}
	return text
}

func (h *Host) close() {
	for _, p := range h.processes {
		p.Kill()
	}
	close(h.tasks)
	h.ns.Close()
}

// DropIPv4 takes every IPv4 address from the host, 127.0.0.1 too.
func (h *Host) DropIPv4() error {
	return h.Do(func() error {
		addrs, err := netlink.AddrList(nil, netlink.FAMILY_V4)
		for _, addr := range addrs {
			err = errors.Join(err,
				netlink.AddrDel(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: addr.LinkIndex}}, &addr))
		}
		return err
	})
}
