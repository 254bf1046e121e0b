//go:build containers

package sandbox

import "testing"

// Switch joins sandboxes to each other, and to nothing else.
type Switch struct{ box *Sandbox }

// NewSwitch makes one that lasts until the test ends.
func NewSwitch(t *testing.T) Switch {
	t.Helper()
	box := Start(t, HostRoot)
	box.Run(t, "ip link add switch up type bridge")
	return Switch{box: box}
}

// Plug gives a sandbox an eth0 with an address such as 10.88.0.1/24.
func (s Switch) Plug(t *testing.T, box *Sandbox, address string) {
	t.Helper()
	s.box.NetworkShell().With("PID="+box.pid).Run(t,
		`ip link add "port$PID" up master switch type veth peer eth0 netns "$PID"`)
	box.With("ADDRESS="+address).Run(t, `ip address add "$ADDRESS" dev eth0; ip link set eth0 up`)
}
