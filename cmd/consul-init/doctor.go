package main

import (
	"fmt"
	"os"

	"github.com/mattn/go-isatty"

	"github.com/consul-init/consul-init/internal/cluster/watch"
	"github.com/consul-init/consul-init/internal/gather/observe"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

type doctorCommand struct {
	Format    string   `enum:"text,json,prometheus" default:"text" placeholder:"text|json|prometheus" help:"Output format. Default: text."`
	Standard  standard `embed:""`
	Peer      []string `type:"peers" placeholder:"NAME" help:"As for run. Default: the agent's retry_join."`
	Keep      string   `placeholder:"SERVER" help:"Where the data of only one side can be kept, give the steps that keep this server's."`
	PeersJSON bool     `name:"peers-json" help:"Print only the recovery file, if that is the cure."`
}

func (c *doctorCommand) Run(call *invocation) error {
	report, err := observe.Diagnose(call.ctx, observe.Request{
		Command:  call.rest,
		Peers:    c.Peer,
		Standard: finding.Standard(c.Standard),
		Keep:     c.Keep,
	})
	if err != nil {
		return err
	}
	if report.KeepErr != nil {
		return exit.Errorf(exit.Usage, "Give one of those addresses.", "%v", report.KeepErr)
	}

	switch {
	case c.PeersJSON:
		return printPeersJSON(call, report)
	case c.Format == "json":
		err = finding.WriteJSON(os.Stdout, report)
	case c.Format == "prometheus":
		_, err = os.Stdout.Write(watch.Metrics(report, nil))
	default:
		if err := report.WriteText(os.Stdout, wantsColour(os.Stdout)); err != nil {
			return err
		}
		return sumUp(os.Stdout, report.Findings, len(report.Fix) > 0)
	}
	if err != nil {
		return err
	}
	return finding.FirstFailure(report.Findings)
}

func printPeersJSON(call *invocation, report diagnosis.Report) error {
	first := report.Findings[0]
	if len(report.Fix) > 0 && report.Fix[len(report.Fix)-1].Kind == diagnosis.Choose {
		return exit.Errorf(exit.CheckFailed, "Run doctor without --peers-json to see the sides, and add --keep.",
			"only one side's data can be kept: %s", first.Message)
	}
	if report.Recovery == nil {
		return exit.Errorf(exit.CheckFailed, "Run doctor without --peers-json, and leave no empty peers.json behind.",
			"peers.json is not the cure: %s", first.Message)
	}
	if report.Recovery.HarmsLocal {
		return exit.Errorf(exit.CheckFailed, "Run this beside that server alone.",
			"peers.json is not for this server, but for %s", report.Recovery.Server)
	}
	call.log.Warn(report.Recovery.Loss + " The file is for " + report.Recovery.Server + ".")
	_, err := fmt.Println(report.Recovery.PeersJSON)
	return err
}

// wantsColour follows no-color.org.
func wantsColour(out *os.File) bool {
	return isatty.IsTerminal(out.Fd()) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}
