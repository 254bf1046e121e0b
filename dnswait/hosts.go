package dnswait

import (
	"bufio"
	"math"
	"net/netip"
	"os"
	"slices"
	"strings"
)

func (c Config) lookUpHosts(name string) []netip.Addr {
	f, err := os.Open(c.HostsFile)
	if err != nil {
		return nil
	}
	defer f.Close()

	name = strings.TrimSuffix(name, ".")
	isName := func(field string) bool { return strings.EqualFold(strings.TrimSuffix(field, "."), name) }
	var addrs []netip.Addr
	lines := bufio.NewScanner(f)
	lines.Buffer(nil, math.MaxInt32)
	for lines.Scan() {
		line, _, _ := strings.Cut(lines.Text(), "#")
		fields := strings.Fields(line)
		if len(fields) < 2 || !slices.ContainsFunc(fields[1:], isName) {
			continue
		}
		if addr, err := netip.ParseAddr(fields[0]); err == nil {
			addrs = append(addrs, addr.Unmap())
		}
	}
	return addrs
}

// dnsComesFirst reports whether nsswitch.conf puts DNS ahead of the hosts file.
func (c Config) dnsComesFirst() bool {
	for line := range strings.Lines(readText(c.options.switchFile)) {
		line, _, _ = strings.Cut(line, "#")
		if database, sources, _ := strings.Cut(line, ":"); strings.TrimSpace(database) == "hosts" {
			beforeFiles, _, _ := strings.Cut(sources, "files")
			return slices.Contains(strings.Fields(beforeFiles), "dns")
		}
	}
	return false
}
