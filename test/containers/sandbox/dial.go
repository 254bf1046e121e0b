//go:build containers

package sandbox

import (
	"context"
	"net"
	"runtime"

	"github.com/vishvananda/netns"
)

// Dial connects to an IP address and port in the sandbox's network.
func (s *Sandbox) Dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	inside, err := netns.GetFromPath("/proc/" + s.pid + "/ns/net")
	if err != nil {
		return nil, err
	}
	defer func() { _ = inside.Close() }()
	done := make(chan struct{})
	go func() {
		defer close(done)
		// The thread stays locked, so it ends with this goroutine and never runs another.
		runtime.LockOSThread()
		err = netns.Set(inside)
		if err == nil {
			conn, err = new(net.Dialer).DialContext(ctx, network, address)
		}
	}()
	<-done
	return conn, err
}
