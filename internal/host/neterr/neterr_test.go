package neterr

import (
	"net"
	"testing"
)

func listen(t *testing.T) *net.TCPListener {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

// readAfterClose returns the error of a read once the peer has closed. A linger
// of 0 makes the close a reset.
func readAfterClose(t *testing.T, linger int) error {
	t.Helper()
	listener := listen(t)
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	peer, err := listener.AcceptTCP()
	if err == nil {
		err = peer.SetLinger(linger)
	}
	if err != nil {
		t.Fatal(err)
	}
	peer.Close()
	_, err = conn.Read(make([]byte, 1))
	return err
}

func TestEachErrorOfARealSocketHasOneKind(t *testing.T) {
	listener := listen(t)
	_, inUse := net.Listen("tcp", listener.Addr().String())
	_, notLocal := net.Listen("tcp", "192.0.2.1:0")
	listener.Close()
	_, refused := net.Dial("tcp", listener.Addr().String())

	kinds := map[string]func(error) bool{"in use": InUse, "not local": NotLocal, "refused": Refused, "dropped": Dropped}
	for want, errs := range map[string][]error{
		"in use":    {inUse},
		"not local": {notLocal},
		"refused":   {refused},
		"dropped":   {readAfterClose(t, -1), readAfterClose(t, 0)},
		"none":      {nil, net.ErrClosed},
	} {
		for _, err := range errs {
			for kind, is := range kinds {
				if is(err) != (kind == want) {
					t.Errorf("%v: %q is %t, want only %q", err, kind, is(err), want)
				}
			}
		}
	}
}
