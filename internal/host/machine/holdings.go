package machine

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Holdings are the files and the ports that one process has open.
type Holdings struct {
	files []fs.FileInfo
	// own are its listening sockets, and others those of every other process.
	own, others []socket
}

type socket struct {
	addr netip.AddrPort
	udp  bool
}

// HoldingsOf needs Linux, and root or the process's own user.
func HoldingsOf(pid int) (h Holdings, err error) {
	dir := fmt.Sprintf("/proc/%d/fd", pid)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return h, err
	}
	links := map[string]bool{}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		link, err := os.Readlink(path)
		if os.IsPermission(err) {
			return h, err
		}
		if links[link] = true; filepath.IsAbs(link) {
			if info, err := os.Stat(path); err == nil {
				h.files = append(h.files, info)
			}
		}
	}
	for _, table := range []string{"tcp", "tcp6", "udp", "udp6"} {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", pid, table)) // a kernel may lack IPv6
		for line := range strings.Lines(string(text)) {
			if s, inode, listens := parseSocket(line, strings.HasPrefix(table, "udp")); listens && links["socket:["+inode+"]"] {
				h.own = append(h.own, s)
			} else if listens {
				h.others = append(h.others, s)
			}
		}
	}
	return h, nil
}

// parseSocket reads a line of /proc/net/tcp or its like, where an address is 32-bit words in the host's byte order.
func parseSocket(line string, udp bool) (s socket, inode string, listens bool) {
	const localAt, stateAt, inodeAt, listening = 1, 3, 9, "0A"
	fields := strings.Fields(line)
	if len(fields) <= inodeAt || !udp && fields[stateAt] != listening {
		return s, "", false
	}
	ipText, portText, _ := strings.Cut(fields[localAt], ":")
	words, _ := hex.DecodeString(ipText)
	for i := 0; i+4 <= len(words); i += 4 {
		binary.NativeEndian.PutUint32(words[i:], binary.BigEndian.Uint32(words[i:]))
	}
	ip, isIP := netip.AddrFromSlice(words)
	port, err := strconv.ParseUint(portText, 16, 16)
	return socket{netip.AddrPortFrom(ip.Unmap(), uint16(port)), udp}, fields[inodeAt], isIP && err == nil
}

// HasOpen reports whether the process has the file at path open.
func (h Holdings) HasOpen(path string) bool {
	info, err := os.Stat(path)
	return err == nil && slices.ContainsFunc(h.files, func(open fs.FileInfo) bool { return os.SameFile(open, info) })
}

// Listens reports whether the process has a TCP listener that is in the way of one on addr.
func (h Holdings) Listens(addr netip.AddrPort) bool { return inTheWay(h.own, addr, false) }

func inTheWay(sockets []socket, addr netip.AddrPort, alsoUDP bool) bool {
	return slices.ContainsFunc(sockets, func(s socket) bool {
		a, b := s.addr.Addr(), addr.Addr().WithZone("").Unmap()
		return (alsoUDP || !s.udp) && s.addr.Port() == addr.Port() && (a == b || a.IsUnspecified() || b.IsUnspecified())
	})
}
