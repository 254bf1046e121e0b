package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/consul-init/consul-init/bootstrap"
	"github.com/consul-init/consul-init/internal/gather/running"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

// rerunAsAgentsUser replaces root's check with one by the user of the agent whose restart it judges,
// since root can read what that user cannot. It returns nil if there is no such agent.
func rerunAsAgentsUser(opts bootstrap.Options, argv []string) error {
	if os.Geteuid() != 0 || opts.Offline {
		return nil
	}
	pid := running.FindOutgoing(opts.Request()).PID
	if pid == 0 {
		return nil
	}

	const fix = "Run check as the agent's user."
	user, err := process.UserOf(pid)
	if err != nil {
		return exit.Errorf(exit.CannotExecute, fix, "cannot tell the user of the running agent: %v", err)
	}
	if user.UID == 0 {
		return nil
	}

	env := environmentFor(pid)
	if opts.GossipKey != nil { // reading the options took it out of the environment
		env = append(env, agent.KeyVariable+"="+*opts.GossipKey)
	}
	runtime.LockOSThread() // capabilities belong to a thread
	if err := process.Become(user); err != nil {
		return exit.Errorf(exit.CannotExecute, fix, "cannot become uid %d, the running agent's user: %v", user.UID, err)
	}
	// /proc/self/exe works even if the program is in a directory that is closed to the user.
	err = syscall.Exec("/proc/self/exe", argv, env)
	return exit.Errorf(exit.CannotExecute, "Let that user execute it.", "uid %d cannot run %s: %v", user.UID, os.Args[0], err)
}

// environmentFor returns the agent's environment, with the variables of root's that steer a check.
// The rest of root's stays behind, since the agent's user could read it.
func environmentFor(pid int) []string {
	steersCheck := func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.HasPrefix(name, "CONSUL_INIT_") || name == "PATH" || name == "NOTIFY_SOCKET"
	}
	ofAgent, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)) // most checks need none of it
	env := strings.FieldsFunc(string(ofAgent), func(r rune) bool { return r == 0 })
	env = slices.DeleteFunc(env, steersCheck)

	for _, variable := range os.Environ() {
		if steersCheck(variable) {
			env = append(env, variable)
		}
	}
	return env
}
