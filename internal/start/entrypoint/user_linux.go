package entrypoint

import (
	"errors"
	"os"
	"os/user"
	"runtime"
	"slices"
	"strconv"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sys/unix"

	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/host/safefile"
	"github.com/consul-init/consul-init/internal/host/secret"
)

// plainFileOnly makes an open fail on a link, and not wait on a FIFO.
const plainFileOnly = syscall.O_NOFOLLOW | syscall.O_NONBLOCK

type account struct {
	uid, gid int
	groups   []int
	home     string
}

// becomeConsulUser hands dirs to Consul's user and becomes that user. A process
// that is not root stays who it is, and chowns nothing.
func becomeConsulUser(dirs []string, log hclog.Logger) error {
	runtime.LockOSThread()
	_, lowPorts := os.LookupEnv("CONSUL_ALLOW_PRIVILEGED_PORTS")
	if os.Geteuid() == 0 {
		to, err := consulAccount()
		if err != nil {
			return err
		}
		for _, dir := range dirs {
			// A read-only mount is no reason to stop: the checks say if it matters.
			if err := to.takeOver(dir); err != nil {
				log.Warn("cannot hand a directory to Consul's user", "error", err)
			}
		}
		if err := to.become(lowPorts); err != nil {
			return exit.Errorf(exit.CannotExecute, "Keep the SETUID and SETGID capabilities, start as that user, or set CONSUL_DISABLE_PERM_MGMT.",
				"cannot become user %d:%d: %v", to.uid, to.gid, err)
		}
	}
	if lowPorts && os.Geteuid() != 0 {
		if err := process.PassOnBindService(); err != nil {
			log.Warn("CONSUL_ALLOW_PRIVILEGED_PORTS has no effect: start as root, with the NET_BIND_SERVICE capability", "error", err)
		}
	}
	return nil
}

func consulAccount() (account, error) {
	uid, err := idFrom("CONSUL_UID", func(name string) (string, error) {
		u, err := user.Lookup(name)
		if err != nil {
			return "", err
		}
		return u.Uid, nil
	})
	if err != nil {
		return account{}, err
	}
	gid, err := idFrom("CONSUL_GID", func(name string) (string, error) {
		if u, err := user.Lookup(name); err == nil && os.Getenv("CONSUL_GID") == "" {
			return u.Gid, nil
		}
		g, err := user.LookupGroup(name)
		if err != nil {
			return "", err
		}
		return g.Gid, nil
	})
	if err != nil {
		return account{}, err
	}
	// Groups that were added to the container stay. Those that come with being root go.
	current, _ := syscall.Getgroups()
	roots := append(groupsOf(0), 0)
	to := account{uid: uid, gid: gid, home: "/"}
	to.groups = slices.DeleteFunc(current, func(group int) bool { return slices.Contains(roots, group) })
	to.groups = slices.Compact(slices.Sorted(slices.Values(slices.Concat(to.groups, groupsOf(uid), []int{gid}))))
	if u, err := user.LookupId(strconv.Itoa(uid)); err == nil {
		to.home = u.HomeDir
	}
	return to, nil
}

// idFrom reads a number or a name from variable. The default name is consul.
func idFrom(variable string, lookUp func(name string) (string, error)) (int, error) {
	text := os.Getenv(variable)
	if text == "" {
		text = "consul"
	}
	id, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		if number, lookUpErr := lookUp(text); lookUpErr == nil {
			id, err = strconv.ParseUint(number, 10, 31)
		}
	}
	if err != nil {
		return 0, exit.Errorf(exit.CheckFailed, "Set CONSUL_UID and CONSUL_GID to numbers, or set CONSUL_DISABLE_PERM_MGMT to stay root.",
			"%s: this image has no user or group %q", variable, secret.Show(text))
	}
	return int(id), nil
}

// groupsOf returns the groups in /etc/group that list the user as a member.
func groupsOf(uid int) (groups []int) {
	u, err := user.LookupId(strconv.Itoa(uid))
	if err != nil {
		return nil
	}
	texts, _ := u.GroupIds()
	for _, text := range texts {
		if group, err := strconv.Atoi(text); err == nil && text != u.Gid {
			groups = append(groups, group)
		}
	}
	return groups
}

func (to account) takeOver(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if uid, _ := safefile.Owner(info); uid == to.uid {
		return nil
	}
	return os.Chown(dir, to.uid, to.gid)
}

func (to account) become(keepCapabilities bool) error {
	if keepCapabilities {
		if err := unix.Prctl(unix.PR_SET_KEEPCAPS, 1, 0, 0, 0); err != nil {
			return err
		}
	}
	if to.uid == 0 && to.gid == os.Getegid() {
		return nil
	}
	if err := syscall.Setgroups(to.groups); err != nil {
		return err
	}
	if err := syscall.Setgid(to.gid); err != nil {
		return err
	}
	return errors.Join(syscall.Setuid(to.uid), os.Setenv("HOME", to.home))
}
