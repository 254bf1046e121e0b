package machine

import (
	"errors"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-sockaddr/template"

	"github.com/consul-init/consul-init/internal/host/neterr"
	"github.com/consul-init/consul-init/internal/host/safefile"
)

// Local returns this host.
func Local() Machine {
	return Machine{
		Files:     local{},
		Disk:      local{},
		Network:   local{},
		Hostname:  os.Hostname,
		LookupEnv: os.LookupEnv,
		TempDir:   os.TempDir(),
		UID:       os.Geteuid(),
	}
}

type local struct{}

func (local) Stat(path string) (fs.FileInfo, error)             { return os.Stat(path) }
func (local) ReadFile(path string, limit int64) ([]byte, error) { return safefile.Read(path, limit) }
func (local) ReadDir(path string) ([]fs.DirEntry, error)        { return os.ReadDir(path) }
func (local) Resolve(path string) (string, error)               { return filepath.EvalSymlinks(path) }
func (local) ExpandTemplate(text string) (string, error)        { return template.Parse(text) }

func (local) Same(a, b string) bool {
	if a == "" || b == "" {
		return false
	}
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(infoA, infoB)
	}

	// A file that does not exist yet can be compared only by its path.
	absA, errA := filepath.Abs(a)
	absB, errB := filepath.Abs(b)
	return errA == nil && errB == nil && absA == absB
}

func (local) Open(path string) (File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	return os.Open(path)
}

// Locked gives a server that is ending a moment to let go.
func (local) Locked(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	for range 6 {
		if !isLocked(f) {
			return false
		}
		time.Sleep(50 * time.Millisecond)
	}
	return true
}

func (local) Interfaces() (Interfaces, error) {
	found, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	var interfaces Interfaces
	for _, system := range found {
		addrs, err := system.Addrs()
		if err != nil {
			return nil, err
		}
		iface := Interface{
			Name:     system.Name,
			Up:       system.Flags&net.FlagUp != 0,
			Loopback: system.Flags&net.FlagLoopback != 0,
		}
		for _, addr := range addrs {
			if prefix, err := netip.ParsePrefix(addr.String()); err == nil {
				iface.Addrs = append(iface.Addrs, prefix.Addr())
			}
		}
		interfaces = append(interfaces, iface)
	}
	return interfaces, nil
}

// TryListen tries a few times, since another consul-init may hold the port for a moment to make the same test.
func (local) TryListen(addr netip.AddrPort, alsoUDP bool) error {
	var err error
	for attempt := range 4 {
		time.Sleep(time.Duration(attempt) * 7 * time.Millisecond)
		err = listenAndClose(addr, alsoUDP)
		if !neterr.InUse(err) {
			break
		}
	}
	return err
}

func listenAndClose(addr netip.AddrPort, alsoUDP bool) error {
	tcp, err := net.Listen("tcp", addr.String())
	if err != nil {
		return err
	}
	if !alsoUDP {
		return tcp.Close()
	}
	tcp.Close()

	udp, err := net.ListenPacket("udp", addr.String())
	if err != nil {
		return err
	}
	return udp.Close()
}
