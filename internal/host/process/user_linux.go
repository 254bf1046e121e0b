package process

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// UserOf returns the effective user and groups of a process.
func UserOf(pid int) (User, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return User{}, err
	}
	fields := map[string]string{}
	for line := range strings.Lines(string(status)) {
		name, value, _ := strings.Cut(line, ":")
		fields[name] = value
	}

	var realID, uid, gid int
	var capabilities uint64
	_, uidErr := fmt.Sscan(fields["Uid"], &realID, &uid)
	_, gidErr := fmt.Sscan(fields["Gid"], &realID, &gid)
	_, capabilitiesErr := fmt.Sscanf(strings.TrimSpace(fields["CapEff"]), "%x", &capabilities)
	if err := errors.Join(uidErr, gidErr, capabilitiesErr); err != nil {
		return User{}, err
	}

	user := User{UID: uid, GIDs: []int{gid}, BindsLowPorts: capabilities&(1<<unix.CAP_NET_BIND_SERVICE) != 0}
	for group := range strings.FieldsSeq(fields["Groups"]) {
		id, err := strconv.Atoi(group)
		if err != nil {
			return User{}, err
		}
		user.GIDs = append(user.GIDs, id)
	}
	return user, nil
}

// Become changes user and groups, ahead of an exec. Capabilities belong to a thread, so the caller locks its own.
func Become(user User) error {
	lowPorts := user.UID != 0 && user.BindsLowPorts
	if lowPorts {
		if err := unix.Prctl(unix.PR_SET_KEEPCAPS, 1, 0, 0, 0); err != nil {
			return err
		}
	}

	// The user changes last, since only root may change the groups.
	groupsErr := syscall.Setgroups(user.GIDs)
	gidErr := syscall.Setgid(user.GIDs[0])
	uidErr := syscall.Setuid(user.UID)
	if err := errors.Join(groupsErr, gidErr, uidErr); err != nil {
		return err
	}

	if lowPorts {
		return PassOnBindService()
	}
	return nil
}
