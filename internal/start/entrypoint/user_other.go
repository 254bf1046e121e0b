//go:build !linux

package entrypoint

import (
	"os"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/host/exit"
)

// plainFileOnly guards a change of user, and there is none here.
const plainFileOnly = 0

// becomeConsulUser refuses to run Consul as root where it cannot change user.
func becomeConsulUser([]string, hclog.Logger) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return exit.Errorf(exit.CannotExecute, "Start as Consul's user, or set CONSUL_DISABLE_PERM_MGMT.", "changing user needs Linux")
}
