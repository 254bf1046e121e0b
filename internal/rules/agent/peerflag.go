package agent

import (
	"errors"
	"strings"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/discover"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/secret"
)

// ParsePeers splits the values of --peer into join entries and programs, and expands each {0..2}.
func ParsePeers(values []string) (entries []string, programs []discover.Program, err error) {
	var patterns []string
	for _, value := range values {
		command, isProgram := strings.CutPrefix(strings.TrimSpace(value), discover.ProgramPrefix)
		if !isProgram {
			patterns = append(patterns, value)
			continue
		}
		program, err := discover.ParseProgram(command, len(programs))
		if err != nil {
			const fix = "Write it like 'exec=discover -q addrs provider=aws', with no quotes inside."
			return nil, nil, exit.Errorf(exit.Usage, fix, "--peer: %v", err)
		}
		programs = append(programs, program)
	}
	entries, err = expandPeers(patterns)
	return entries, programs, err
}

func expandPeers(patterns []string) ([]string, error) {
	var entries []string
	for _, pattern := range patterns {
		_, err := dnswait.ParsePeer(pattern, 1)
		if errors.Is(err, dnswait.ErrProvider) || machine.HasPlaceholder(pattern) {
			entries = append(entries, pattern)
			continue
		}
		names, err := expandPeer(pattern)
		if err != nil {
			return nil, err
		}
		entries = append(entries, names...)
		if len(entries) > dnswait.MaxPeers {
			return nil, exit.Errorf(exit.Usage, "List the servers only, or one name for them all.",
				"--peer gives more than the limit of %d peers", dnswait.MaxPeers)
		}
	}
	return entries, nil
}

func expandPeer(pattern string) ([]string, error) {
	names, err := dnswait.Expand(strings.TrimSpace(pattern))
	if err != nil {
		return nil, exit.Errorf(exit.Usage, "Write it like consul-{0..2}.consul.", "--peer %.80q: %v", secret.Show(pattern), err)
	}
	for _, name := range names {
		if _, err := dnswait.ParsePeer(name, 1); err != nil {
			return nil, exit.Errorf(exit.Usage, EntryFix(err), "--peer %.80q: %v", secret.Show(name), err)
		}
	}
	return names, nil
}
