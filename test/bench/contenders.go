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
	loopName  = "shell loop"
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

func contenders(tools rig.Tools, ourFlags []string) []contender {
	// The waiting tools get Consul's quick retry as well, since nothing forbids it.
	quick := []string{"-retry-interval=1s"}
	behind := func(script string) func([]string) []string {
		return func(agent []string) []string {
			return slices.Concat([]string{"sh", "-c", script, serviceName}, agent, quick)
		}
	}
	return []contender{
		{plainName, func(agent []string) []string { return agent }},
		{"retry 1s", func(agent []string) []string { return slices.Concat(agent, quick) }},
		{loopName, behind(shellLoop)},
		{"wait4x", behind(wait4xThenExec)},
		{ourName, func(agent []string) []string {
			return slices.Concat([]string{tools.ConsulInit, "run"}, ourFlags, []string{"--"}, agent)
		}},
	}
}
