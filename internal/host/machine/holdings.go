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

// HoldingsOf reads them from /proc. It needs Linux, and root or the process's own user.
func HoldingsOf(pid int) (Holdings, error) {
	files, linkTargets, err := readDescriptors(pid)
	if err != nil {
		return Holdings{files: files}, err
	}

	h := Holdings{files: files}
	for _, table := range []string{"tcp", "tcp6", "udp", "udp6"} {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", pid, table)) // a kernel may lack IPv6
		isUDP := strings.HasPrefix(table, "udp")
		for line := range strings.Lines(string(text)) {
			s, inode, listens := parseSocket(line, isUDP)
			if !listens {
				continue
			}
			if linkTargets["socket:["+inode+"]"] {
				h.own = append(h.own, s)
			} else {
				h.others = append(h.others, s)
			}
		}
	}
	return h, nil
}

// readDescriptors returns the files that a process has open, and what each of its
// descriptors links to: a path, or a name such as socket:[1234].
func readDescriptors(pid int) (files []fs.FileInfo, linkTargets map[string]bool, err error) {
	dir := fmt.Sprintf("/proc/%d/fd", pid)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, nil, err
	}

	linkTargets = map[string]bool{}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		target, err := os.Readlink(path)
		if os.IsPermission(err) { // any other error is from a descriptor that has just been closed
			return files, nil, err
		}
		linkTargets[target] = true
		if !filepath.IsAbs(target) {
			continue
		}
		if info, err := os.Stat(path); err == nil {
			files = append(files, info)
		}
	}
	return files, linkTargets, nil
}

// parseSocket reads a line of /proc/net/tcp or its like. Every UDP socket counts as listening.
func parseSocket(line string, udp bool) (s socket, inode string, listens bool) {
	const (
		localAddressField = 1
		stateField        = 3
		inodeField        = 9
		tcpListenState    = "0A"
	)
	fields := strings.Fields(line)
	if len(fields) <= inodeField {
		return socket{}, "", false
	}
	if !udp && fields[stateField] != tcpListenState {
		return socket{}, "", false
	}
	addr, ok := parseProcAddress(fields[localAddressField])
	return socket{addr: addr, udp: udp}, fields[inodeField], ok
}

// parseProcAddress reads IP:port in hexadecimal. The IP is 32-bit words, each in the host's byte order.
func parseProcAddress(text string) (netip.AddrPort, bool) {
	ipText, portText, _ := strings.Cut(text, ":")
	raw, _ := hex.DecodeString(ipText)
	for i := 0; i+4 <= len(raw); i += 4 {
		binary.NativeEndian.PutUint32(raw[i:], binary.BigEndian.Uint32(raw[i:]))
	}
	ip, isIP := netip.AddrFromSlice(raw)
	port, err := strconv.ParseUint(portText, 16, 16)
	if !isIP || err != nil {
		return netip.AddrPort{}, false
	}
	return netip.AddrPortFrom(ip.Unmap(), uint16(port)), true
}

// HasOpen reports whether the process has the file at path open.
func (h Holdings) HasOpen(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	return slices.ContainsFunc(h.files, func(open fs.FileInfo) bool { return os.SameFile(open, info) })
}

// Listens reports whether the process has a TCP listener that is in the way of one on addr.
func (h Holdings) Listens(addr netip.AddrPort) bool { return inTheWay(h.own, addr, false) }

// inTheWay reports whether one of the sockets keeps a listener from opening on addr.
func inTheWay(sockets []socket, addr netip.AddrPort, alsoUDP bool) bool {
	wanted := addr.Addr().WithZone("").Unmap()
	return slices.ContainsFunc(sockets, func(s socket) bool {
		held := s.addr.Addr()
		sameProtocol := alsoUDP || !s.udp
		overlap := held == wanted || held.IsUnspecified() || wanted.IsUnspecified()
		return sameProtocol && overlap && s.addr.Port() == addr.Port()
	})
}
