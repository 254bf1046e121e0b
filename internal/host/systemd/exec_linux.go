package systemd

import (
	"cmp"
	"maps"
	"os"
	"os/user"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/process"
)

// ExecSelf replaces this process with another run of its program, which has the
// unit's user, groups, directory and environment. It returns only on failure.
func (u Unit) ExecSelf(args []string) error {
	account, gids, err := u.account()
	if err != nil {
		return exit.Errorf(exit.CheckFailed, "Create it, or correct the unit.",
			"the unit's user or group is not in /etc/passwd and /etc/group: %v", err)
	}

	runtime.LockOSThread() // capabilities belong to a thread
	uid, _ := strconv.Atoi(account.Uid)
	switch {
	case os.Geteuid() == 0:
		lowPorts := slices.Contains(u.AmbientCapabilities, "CAP_NET_BIND_SERVICE")
		if err := process.Become(process.User{UID: uid, GIDs: gids, BindsLowPorts: lowPorts}); err != nil {
			return exit.Errorf(exit.CannotExecute, "Run it as that user.",
				"cannot become %s, the unit's user: %v", account.Username, err)
		}
	case os.Geteuid() != uid:
		return exit.Errorf(exit.Usage, "Run it with sudo.",
			"only root or %s can judge files as the unit's user finds them", account.Username)
	}

	dir := cmp.Or(u.WorkingDirectory, "/")
	if dir == "~" {
		dir = account.HomeDir
	}
	if err := os.Chdir(dir); err != nil {
		return exit.Errorf(exit.CheckFailed, "Create it for that user, or correct the unit.",
			"%s cannot enter the unit's WorkingDirectory: %v", account.Username, err)
	}

	// /proc/self/exe works even if the program is in a directory that is closed to the user.
	err = syscall.Exec("/proc/self/exe", append([]string{os.Args[0]}, args...), u.environ(account))
	return exit.Errorf(exit.CannotExecute, "Let that user execute it.",
		"%s cannot run %s: %v", account.Username, os.Args[0], err)
}

// environ returns the unit's variables over those that systemd sets by itself, as NAME=value.
func (u Unit) environ(account *user.User) []string {
	variables := map[string]string{
		"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
		"HOME": account.HomeDir,
		"USER": account.Username,

		"SYSTEMD_EXEC_PID": strconv.Itoa(os.Getpid()),
	}
	if strings.HasPrefix(u.Type, "notify") {
		variables["NOTIFY_SOCKET"] = os.DevNull // it is set, as under systemd, but nothing listens there
	}
	maps.Copy(variables, u.Environment)

	var env []string
	for name, value := range variables {
		env = append(env, name+"="+value)
	}
	return env
}

// account returns the unit's user and its groups, the primary one first.
func (u Unit) account() (*user.User, []int, error) {
	account, err := lookUpUser(cmp.Or(u.User, "0"))
	if err != nil {
		return nil, nil, err
	}

	primary := cmp.Or(u.Group, account.Gid)
	memberOf, _ := account.GroupIds()
	var gids []int
	for _, group := range slices.Concat([]string{primary}, memberOf, u.SupplementaryGroups) {
		gid, err := lookUpGID(group)
		if err != nil {
			return nil, nil, err
		}
		gids = append(gids, gid)
	}
	return account, gids, nil
}

func lookUpUser(nameOrID string) (*user.User, error) {
	if _, err := strconv.Atoi(nameOrID); err == nil {
		return user.LookupId(nameOrID)
	}
	return user.Lookup(nameOrID)
}

func lookUpGID(nameOrID string) (int, error) {
	if gid, err := strconv.Atoi(nameOrID); err == nil {
		return gid, nil
	}
	group, err := user.LookupGroup(nameOrID)
	if err != nil {
		return 0, err
	}
	gid, _ := strconv.Atoi(group.Gid)
	return gid, nil
}
