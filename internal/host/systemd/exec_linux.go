package systemd

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"os/user"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/process"
)

// ExecSelf replaces this process with another run of its program, which has the
// unit's user, groups, directory and environment. It returns only on failure.
func (u Unit) ExecSelf(args []string) error {
	account, gids, err := u.account()
	if err != nil {
		return exit.Errorf(exit.CheckFailed, "Create it, or correct the unit.", "the unit's user or group is not in /etc/passwd and /etc/group: %v", err)
	}
	runtime.LockOSThread() // capabilities belong to a thread
	if uid, _ := strconv.Atoi(account.Uid); os.Geteuid() == 0 {
		if err := u.become(uid, gids); err != nil {
			return exit.Errorf(exit.CannotExecute, "Run it as that user.", "cannot become %s, the unit's user: %v", account.Username, err)
		}
	} else if uid != os.Geteuid() {
		return exit.Errorf(exit.Usage, "Run it with sudo.", "only root or %s can judge files as the unit's user finds them", account.Username)
	}
	dir := cmp.Or(u.WorkingDirectory, "/")
	if dir == "~" {
		dir = account.HomeDir
	}
	if err := os.Chdir(dir); err != nil {
		return exit.Errorf(exit.CheckFailed, "Create it for that user, or correct the unit.", "%s cannot enter the unit's WorkingDirectory: %v", account.Username, err)
	}
	variables := map[string]string{"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME": account.HomeDir, "USER": account.Username}
	if strings.HasPrefix(u.Type, "notify") {
		variables["NOTIFY_SOCKET"] = os.DevNull
	}
	maps.Copy(variables, u.Environment)
	var env []string
	for name, value := range variables {
		env = append(env, name+"="+value)
	}
	// That path also leads to a program in a directory that is closed to the user.
	err = syscall.Exec("/proc/self/exe", append([]string{os.Args[0]}, args...), env)
	return exit.Errorf(exit.CannotExecute, "Let that user execute it.", "%s cannot run %s: %v", account.Username, os.Args[0], err)
}

// account returns the unit's user and its groups, the primary one first.
func (u Unit) account() (account *user.User, gids []int, err error) {
	name := cmp.Or(u.User, "0")
	if _, notNumber := strconv.Atoi(name); notNumber == nil {
		account, err = user.LookupId(name)
	} else {
		account, err = user.Lookup(name)
	}
	if err != nil {
		return nil, nil, err
	}
	memberOf, _ := account.GroupIds()
	for _, group := range slices.Concat([]string{cmp.Or(u.Group, account.Gid)}, memberOf, u.SupplementaryGroups) {
		gid, err := strconv.Atoi(group)
		if err != nil {
			found, err := user.LookupGroup(group)
			if err != nil {
				return nil, nil, err
			}
			gid, _ = strconv.Atoi(found.Gid)
		}
		gids = append(gids, gid)
	}
	return account, gids, nil
}

// become keeps the one capability that an agent has use for, if the unit grants it.
func (u Unit) become(uid int, gids []int) error {
	lowPorts := uid != 0 && slices.Contains(u.AmbientCapabilities, "CAP_NET_BIND_SERVICE")
	if lowPorts {
		if err := unix.Prctl(unix.PR_SET_KEEPCAPS, 1, 0, 0, 0); err != nil {
			return err
		}
	}
	if err := errors.Join(syscall.Setgroups(gids), syscall.Setgid(gids[0]), syscall.Setuid(uid)); err != nil || !lowPorts {
		return err
	}
	return process.PassOnBindService()
}
