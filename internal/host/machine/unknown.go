package machine

import (
	"errors"
	"io/fs"
	"net/netip"
)

// Unknown is the error for what cannot be known from here. It is also a Disk
// and a Network that answer every question with itself.
type Unknown struct {
	// Why follows the thing's name: "was not looked at".
	Why string
	// Source is the flag that made it so, if any.
	Source string
}

func (u *Unknown) Error() string { return "it " + u.Why }

// AsUnknown returns the Unknown behind err, or nil.
func AsUnknown(err error) *Unknown {
	unknown, _ := errors.AsType[*Unknown](err)
	return unknown
}

// Stat implements Files.
func (u *Unknown) Stat(string) (fs.FileInfo, error) { return nil, u }

// ReadFile implements Files.
func (u *Unknown) ReadFile(string, int64) ([]byte, error) { return nil, u }

// ReadDir implements Files.
func (u *Unknown) ReadDir(string) ([]fs.DirEntry, error) { return nil, u }

// Resolve implements Files.
func (u *Unknown) Resolve(string) (string, error) { return "", u }

// Same implements Files.
func (u *Unknown) Same(a, b string) bool { return a == b }

// Writable implements Disk.
func (u *Unknown) Writable(string) error { return u }

// OpenForWriting implements Disk.
func (u *Unknown) OpenForWriting(string) bool { return false }

// Open implements Disk.
func (u *Unknown) Open(string) (File, error) { return nil, u }

// Room implements Disk.
func (u *Unknown) Room(string) Room { return Room{} }

// Locked implements Disk.
func (u *Unknown) Locked(string) bool { return false }

// Interfaces implements Network.
func (u *Unknown) Interfaces() (Interfaces, error) { return nil, u }

// ExpandTemplate implements Network.
func (u *Unknown) ExpandTemplate(string) (string, error) { return "", u }

// TryListen implements Network.
func (u *Unknown) TryListen(netip.AddrPort, bool) error { return u }
