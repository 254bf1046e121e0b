//go:build !linux

package systemd

import "github.com/consul-init/consul-init/internal/host/exit"

// ExecSelf fails where there is no systemd.
func (Unit) ExecSelf([]string) error {
	return exit.Errorf(exit.Usage, "Give the agent's command after -- instead.", "a systemd unit can be judged only on Linux")
}
