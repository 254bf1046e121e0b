package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/consul-init/consul-init/bootstrap"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// standard has the flags of finding.Standard.
type standard struct {
	Strict        bool `help:"Warnings are failures."`
	FailUnchecked bool `help:"What could not be checked is a failure."`
}

type checkCommand struct {
	Unit     string     `placeholder:"NAME" help:"Take the command, the environment and the user from this systemd unit."`
	Format   string     `enum:"text,json" default:"text" placeholder:"text|json" help:"Output format. Default: text."`
	Standard standard   `embed:""`
	Offline  bool       `help:"No network, and no look at this host's interfaces or data directory."`
	Flags    agentFlags `embed:""`
}

func (c *checkCommand) Run(call *invocation) error {
	if c.Unit != "" {
		return c.checkUnit(call)
	}
	opts := c.Flags.options(call)
	opts.Strict = c.Standard.Strict
	opts.FailUnchecked = c.Standard.FailUnchecked
	opts.Offline = c.Offline

	check := checkGivenAgent
	if len(opts.Command) == 0 && !c.Offline {
		check = checkRunningAgent
	}
	report, err := check(call.ctx, opts)
	if err != nil {
		return err
	}
	if c.Format == "json" {
		return cmp.Or(finding.WriteJSON(os.Stdout, report), report.Err())
	}
	return printReport(os.Stdout, report)
}

// checkGivenAgent is check with a command after `--`.
func checkGivenAgent(ctx context.Context, opts bootstrap.Options) (bootstrap.Report, error) {
	if err := rerunAsAgentsUser(opts, os.Args); err != nil {
		return bootstrap.Report{}, err
	}
	return bootstrap.Check(ctx, opts)
}

func printReport(w io.Writer, report bootstrap.Report) error {
	finding.WriteText(w, report.Findings)

	fmt.Fprintf(w, "\nnode ID: %s\n", strings.TrimSpace(report.NodeID.Value+" ("+string(report.NodeID.Origin)+")"))
	fmt.Fprint(w, "config:  ")
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(report.Config); err != nil {
		return err
	}
	for _, action := range report.Actions {
		fmt.Fprintf(w, "action:  %s\n", action.Detail)
	}
	fmt.Fprintf(w, "command: %s\n", finding.ShellWords(report.Command...))
	return sumUp(w, report.Findings, false)
}
