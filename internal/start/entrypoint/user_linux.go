package entrypoint

import (
	"cmp"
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

// account is the user that Consul runs as.
type account struct {
	uid, gid int
	groups   []int
	home     string
}

// becomeConsulUser hands dirs to Consul's user and becomes that user. A process
// that is not root stays who it is, and chowns nothing.
func becomeConsulUser(dirs []string, log hclog.Logger) error {
	runtime.LockOSThread() // capabilities belong to a thread
	_, lowPorts := os.LookupEnv("CONSUL_ALLOW_PRIVILEGED_PORTS")
	if os.Geteuid() == 0 {
		if err := dropRoot(dirs, lowPorts, log); err != nil {
			return err
		}
	}

	if lowPorts && os.Geteuid() != 0 {
		if err := process.PassOnBindService(); err != nil {
			log.Warn("CONSUL_ALLOW_PRIVILEGED_PORTS has no effect: start as root, with the NET_BIND_SERVICE capability",
				"error", err)
		}
	}
	return nil
}

func dropRoot(dirs []string, keepCapabilities bool, log hclog.Logger) error {
	consul, err := consulAccount()
	if err != nil {
		return err
	}
	for _, dir := range dirs {
		// A read-only mount is no reason to stop: the checks say if it matters.
		if err := consul.takeOver(dir); err != nil {
			log.Warn("cannot hand a directory to Consul's user", "error", err)
		}
	}
	if err := consul.become(keepCapabilities); err != nil {
		return exit.Errorf(exit.CannotExecute,
			"Keep the SETUID and SETGID capabilities, start as that user, or set CONSUL_DISABLE_PERM_MGMT.",
			"cannot become user %d:%d: %v", consul.uid, consul.gid, err)
	}
	return nil
}

// consulAccount returns the user that CONSUL_UID and CONSUL_GID name.
func consulAccount() (account, error) {
	uid, err := idFrom("CONSUL_UID", lookUpUID)
	if err != nil {
		return account{}, err
	}
	gid, err := idFrom("CONSUL_GID", lookUpGID)
	if err != nil {
		return account{}, err
	}

	home := "/"
	if u, err := user.LookupId(strconv.Itoa(uid)); err == nil {
		home = u.HomeDir
	}
	return account{uid: uid, gid: gid, groups: groupsAfterRoot(uid, gid), home: home}, nil
}

func lookUpUID(name string) (string, error) {
	u, err := user.Lookup(name)
	if err != nil {
		return "", err
	}
	return u.Uid, nil
}

// lookUpGID returns the ID of the group called name. Without CONSUL_GID, the
// primary group of the user called name comes first.
func lookUpGID(name string) (string, error) {
	if os.Getenv("CONSUL_GID") == "" {
		if u, err := user.Lookup(name); err == nil {
			return u.Gid, nil
		}
	}
	group, err := user.LookupGroup(name)
	if err != nil {
		return "", err
	}
	return group.Gid, nil
}

// groupsAfterRoot returns the groups to have as the new user: its own, and those
// that were added to the container. Those that come with being root go.
func groupsAfterRoot(uid, gid int) []int {
	current, _ := syscall.Getgroups()
	rootGroups := append(groupsOf(0), 0)
	added := slices.DeleteFunc(current, func(group int) bool { return slices.Contains(rootGroups, group) })

	groups := slices.Concat(added, groupsOf(uid), []int{gid})
	slices.Sort(groups)
	return slices.Compact(groups)
}

// idFrom reads a number or a name from variable. The default name is consul.
func idFrom(variable string, lookUp func(name string) (string, error)) (int, error) {
	text := cmp.Or(os.Getenv(variable), "consul")
	if id, ok := parseID(text); ok {
		return id, nil
	}
	if number, err := lookUp(text); err == nil {
		if id, ok := parseID(number); ok {
			return id, nil
		}
	}
	return 0, exit.Errorf(exit.CheckFailed,
		"Set CONSUL_UID and CONSUL_GID to numbers, or set CONSUL_DISABLE_PERM_MGMT to stay root.",
		"%s: this image has no user or group %q", variable, secret.Show(text))
}

func parseID(text string) (int, bool) {
	id, err := strconv.ParseUint(text, 10, 31)
	return int(id), err == nil
}

// groupsOf returns the groups in /etc/group that list the user as a member.
func groupsOf(uid int) []int {
	u, err := user.LookupId(strconv.Itoa(uid))
	if err != nil {
		return nil
	}
	var groups []int
	texts, _ := u.GroupIds()
	for _, text := range texts {
		if group, err := strconv.Atoi(text); err == nil && text != u.Gid {
			groups = append(groups, group)
		}
	}
	return groups
}

// takeOver creates dir if it is missing, and makes it the account's. What is in it keeps its owner.
func (a account) takeOver(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if uid, _ := safefile.Owner(info); uid == a.uid {
		return nil
	}
	return os.Chown(dir, a.uid, a.gid)
}

// become changes this process, which is root's, to the account.
func (a account) become(keepCapabilities bool) error {
	if keepCapabilities {
		if err := unix.Prctl(unix.PR_SET_KEEPCAPS, 1, 0, 0, 0); err != nil {
			return err
		}
	}
	if a.uid == 0 && a.gid == os.Getegid() { // it is that account already
		return nil
	}

	if err := syscall.Setgroups(a.groups); err != nil {
		return err
	}
	if err := syscall.Setgid(a.gid); err != nil {
		return err
	}
	uidErr := syscall.Setuid(a.uid)
	homeErr := os.Setenv("HOME", a.home)
	return errors.Join(uidErr, homeErr)
}
