package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/consul-init/consul-init/bootstrap"
)

type checkCommand struct {
	Flags   agentFlags `embed:""`
	Format  string     `enum:"text,json" default:"text" placeholder:"text|json" help:"Output format. Default: text."`
	Strict  bool       `help:"Warnings are failures."`
	Offline bool       `help:"No network, and no look at this host's interfaces or data directory."`
}

func (c *checkCommand) Run(call *invocation) error {
	opts, err := c.Flags.options(call)
	if err != nil {
		return err
	}
	opts.Strict, opts.Offline = c.Strict, c.Offline
	report, err := bootstrap.Check(call.ctx, opts)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	if c.Format == "json" {
		encoder.SetIndent("", "  ")
		err = encoder.Encode(report)
	} else {
		printFindings(os.Stdout, report.Findings)
		fmt.Printf("\nnode ID: %s\n", strings.TrimSpace(report.NodeID.Value+" ("+string(report.NodeID.Origin)+")"))
		fmt.Print("config:  ")
		err = encoder.Encode(report.Config)
		fmt.Printf("command: %s\n", shellWords(report.Command))
	}
	if err != nil {
		return err
	}
	return report.Err()
}

func printFindings(w io.Writer, findings []bootstrap.Finding) {
	for _, f := range findings {
		label := string(f.Status)
		if f.Status == bootstrap.StatusWarn || f.Status == bootstrap.StatusFail {
			label = strings.ToUpper(label)
		}
		fmt.Fprintf(w, "%-4s %v\n", label, f)
		if f.Hint != "" {
			fmt.Fprintf(w, "     %s\n", f.Hint)
		}
	}
}

// shellWords quotes for the reader. Nothing here is ever given to a shell.
func shellWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if word == "" || strings.ContainsAny(word, " \t\r\n'\"$`\\{}()|&;*?#") {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
