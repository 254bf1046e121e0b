package main

import (
	"cmp"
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
	Flags    agentFlags `embed:""`
	Format   string     `enum:"text,json" default:"text" placeholder:"text|json" help:"Output format. Default: text."`
	Standard standard   `embed:""`
	Offline  bool       `help:"No network, and no look at this host's interfaces or data directory."`
	Unit     string     `placeholder:"NAME" help:"Take the command, the environment and the user from this systemd unit."`
}

func (c *checkCommand) Run(call *invocation) error {
	if c.Unit != "" {
		return c.checkUnit(call)
	}
	opts := c.Flags.options(call)
	opts.Strict = c.Standard.Strict
	opts.FailUnchecked = c.Standard.FailUnchecked
	opts.Offline = c.Offline
	if err := rerunAsAgentsUser(opts); err != nil {
		return err
	}

	report, err := bootstrap.Check(call.ctx, opts)
	if err != nil {
		return err
	}
	if c.Format == "json" {
		err = finding.WriteJSON(os.Stdout, report)
	} else {
		err = printReport(os.Stdout, report)
	}
	return cmp.Or(err, report.Err())
}

func printReport(w io.Writer, report bootstrap.Report) error {
	finding.WriteText(w, report.Findings)
	fmt.Fprintf(w, "\nnode ID: %s\n", strings.TrimSpace(report.NodeID.Value+" ("+string(report.NodeID.Origin)+")"))
	fmt.Fprint(w, "config:  ")
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(report.Config)
	for _, action := range report.Actions {
		fmt.Fprintf(w, "action:  %s\n", action.Detail)
	}
	fmt.Fprintf(w, "command: %s\n", finding.ShellWords(report.Command...))
	return err
}
