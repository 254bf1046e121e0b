//go:build linux

package main

import (
	"slices"

	"github.com/consul-init/consul-init/test/rig"
)

// Everyone gets the full name: wait4x applies no search list, and it is the
// form that Consul resolves fastest.
const serviceName = "consul-server" + rig.Domain

const (
	plainName = "plain Consul"
	ourName   = "consul-init"
)

// contender turns an agent's command into the command that a pod would run.
type contender struct {
	name string
	wrap func(agent []string) []string
}

const shellLoop = `good=0
while :; do
	if getent ahostsv4 "$0." >/dev/null; then good=$((good + 1)); else good=0; fi
	[ $good -ge 10 ] && exec "$@"
	sleep 1
done`

const wait4xThenExec = `wait4x dns A "$0" --timeout 5m --interval 100ms --quiet && exec "$@"`

func withFlags(name string, flags ...string) contender {
	return contender{name: name, wrap: func(agent []string) []string { return slices.Concat(agent, flags) }}
}

func plainConsul() contender { return withFlags(plainName) }

func quickRetry() contender { return withFlags("retry 1s", "-retry-interval=1s") }

// behindScript gives a waiting tool Consul's quick retry as well, since nothing forbids it.
func behindScript(name, script string) contender {
	return contender{name: name, wrap: func(agent []string) []string {
		return slices.Concat([]string{"sh", "-c", script, serviceName}, quickRetry().wrap(agent))
	}}
}

func consulInit(tools rig.Tools, flags []string) contender {
	return contender{name: ourName, wrap: func(agent []string) []string {
		return slices.Concat([]string{tools.ConsulInit, "run"}, flags, []string{"--"}, agent)
	}}
}
