package dnswait

import (
	"bufio"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"
)

// Config is a Resolver's view of resolv.conf.
type Config struct {
	// Nameservers are host:port pairs, tried in turn.
	Nameservers []string
	Search      []string
	Ndots       int
	// Timeout is the longest that one query may take.
	Timeout time.Duration
	// HostsFile is read at each lookup, ahead of DNS. It may be empty.
	HostsFile string
}

// SystemConfig reads /etc/resolv.conf, with the fallbacks of Go's resolver,
// which Consul uses.
func SystemConfig() Config {
	return readConfig("/etc/resolv.conf")
}

func readConfig(path string) Config {
	const mostNameservers = 3
	config := Config{Ndots: 1, Timeout: 5 * time.Second, HostsFile: "/etc/hosts"}
	if file, err := dns.ClientConfigFromFile(path); err == nil {
		config.Search, config.Ndots, config.Timeout = file.Search, file.Ndots, time.Duration(file.Timeout)*time.Second
		for _, server := range file.Servers {
			if _, err := netip.ParseAddr(server); err == nil && len(config.Nameservers) < mostNameservers {
				config.Nameservers = append(config.Nameservers, net.JoinHostPort(server, "53"))
			}
		}
	}
	if len(config.Nameservers) == 0 {
		config.Nameservers = []string{"127.0.0.1:53", "[::1]:53"}
	}
	if len(config.Search) == 0 {
		hostname, _ := os.Hostname()
		if _, domain, _ := strings.Cut(hostname, "."); domain != "" {
			config.Search = []string{domain}
		}
	}
	return config
}

// candidates lists the full names to try for name, in Consul's order. A name
// with a dot is tried as it is first, whatever ndots says, because memberlist
// asks for that itself before it falls back to Go's resolver.
func (c Config) candidates(name string) []string {
	asIs := dns.CanonicalName(name)
	if dns.IsFqdn(name) {
		return []string{asIs}
	}
	var names []string
	if strings.Contains(name, ".") || c.Ndots == 0 {
		names = append(names, asIs)
	}
	for _, domain := range append(slices.Clone(c.Search), "") {
		full := dns.CanonicalName(asIs + strings.Trim(domain, "."))
		if _, valid := dns.IsDomainName(full); valid && !slices.Contains(names, full) {
			names = append(names, full)
		}
	}
	return names
}

// likeliest guesses the candidate under which a missing name will appear. With
// svc.cluster.local on the search list, consul.infra.svc belongs in cluster.local.
// A wrong guess costs time, never a wrong answer.
func (c Config) likeliest(name string, candidates []string) int {
	if dot := strings.LastIndex(name, "."); dot >= 0 {
		for _, domain := range c.Search {
			first, parent, _ := strings.Cut(domain, ".")
			i := slices.Index(candidates, dns.CanonicalName(name+"."+parent))
			if i >= 0 && strings.EqualFold(first, name[dot+1:]) {
				return i
			}
		}
	}
	return 0
}

func (c Config) lookUpHosts(name string) []netip.Addr {
	f, err := os.Open(c.HostsFile)
	if err != nil {
		return nil
	}
	defer f.Close()
	name = strings.TrimSuffix(name, ".")
	isName := func(field string) bool { return strings.EqualFold(strings.TrimSuffix(field, "."), name) }
	var addrs []netip.Addr
	for lines := bufio.NewScanner(f); lines.Scan(); {
		line, _, _ := strings.Cut(lines.Text(), "#")
		if fields := strings.Fields(line); len(fields) > 1 && slices.ContainsFunc(fields[1:], isName) {
			if addr, err := netip.ParseAddr(fields[0]); err == nil {
				addrs = append(addrs, addr.Unmap())
			}
		}
	}
	return addrs
}
