package main

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/consul-init/consul-init/internal/consul/consulcli"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/host/systemd"
)

// checkUnit runs check again as the unit would run the agent. So the kernel, and no
// imitation of it, says what that user may read.
func (c *checkCommand) checkUnit(call *invocation) error {
	const giveIt = "Or give the agent's command in place of --unit: consul-init check -- consul agent ARGS."
	if len(call.rest) > 0 {
		return exit.Errorf(exit.Usage, "Drop one of them.", "--unit and the command after -- both say how the agent starts")
	}
	unit, err := systemd.FindUnit(machine.Local().Files, c.Unit)
	if err != nil {
		return exit.Errorf(exit.CheckFailed, "Run it as root, and compare with `systemctl cat`. "+giveIt, "--unit: %v", err)
	}
	if host, err := os.Hostname(); err == nil {
		unit.Fill("%H", host)
	}
	var runFlags []string
	agent := unit.Command
	if filepath.Base(agent[0]) == "consul-init" && len(agent) > 1 && agent[1] == "run" {
		runFlags, agent = splitArgs(agent[1:])
	}
	command, err := consulcli.ParseCommand(agent)
	if err != nil || len(agent) == 0 || slices.ContainsFunc(unit.Command, machine.HasPlaceholder) {
		return exit.Errorf(exit.Usage, "Start the agent there with no script and no % but %H. "+giveIt,
			"--unit %s: the ExecStart in %s does not show the `consul agent` command", secret.Show(c.Unit), unit.CommandFile)
	}
	for _, program := range []string{unit.Command[0], command.Head[0]} {
		if _, err := os.Stat(program); err != nil && filepath.IsAbs(program) {
			return exit.Errorf(exit.CheckFailed, "Install it there, or correct the path.",
				"the ExecStart in %s cannot run: %v", unit.CommandFile, err)
		}
	}
	return unit.ExecSelf(slices.Concat([]string{"check"}, runFlags, c.operatorsFlags(call), []string{"--"}, agent))
}

// operatorsFlags follow those of the unit, and so win. What may have come from a
// variable is spelt out, since the variables of the operator's shell do not reach the unit.
func (c *checkCommand) operatorsFlags(call *invocation) []string {
	own, _ := splitArgs(os.Args)
	at := slices.Index(own, "check")
	return slices.Concat(own[:at], own[at+1:], call.logFlags, []string{
		"--unit=",
		"--format=" + c.Format,
		"--offline=" + strconv.FormatBool(c.Offline),
		"--strict=" + strconv.FormatBool(c.Standard.Strict),
		"--fail-unchecked=" + strconv.FormatBool(c.Standard.FailUnchecked),
	})
}
