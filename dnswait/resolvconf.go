package dnswait

import (
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"time"
)

// The limits that resolv.conf(5) gives.
const (
	mostNameservers = 3
	mostDots        = 15
	mostAttempts    = 5
	defaultAttempts = 2
)

// readText takes a file that cannot be read for an empty one, as Go's resolver does.
func readText(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func readConfig(path string) Config {
	text := readText(path)
	config := parseResolvConf(text)
	config.HostsFile = "/etc/hosts"
	config.options.switchFile = "/etc/nsswitch.conf"
	config.origin = &origin{path: path, text: text, nameservers: config.Nameservers}
	return config
}

// parseResolvConf stands in for the dns package's parser, which passes over
// most options and differs from Go's resolver on odd lines.
func parseResolvConf(text string) Config {
	config := Config{Ndots: 1, Timeout: 5 * time.Second}
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) == 0 {
			continue
		}
		keyword, values := fields[0], fields[1:]
		switch {
		case keyword == "nameserver" && len(values) > 0:
			config.addNameserver(values[0])
		case keyword == "domain" && len(values) > 0:
			config.Search = values[:1]
		case keyword == "search":
			config.setSearch(values)
		case keyword == "options":
			for _, option := range values {
				config.setOption(option)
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

func (c *Config) setSearch(domains []string) {
	c.Search = nil
	for _, domain := range domains {
		if domain != "." {
			c.Search = append(c.Search, domain)
		}
	}
}

func (c *Config) addNameserver(server string) {
	withPort := net.JoinHostPort(server, "53")
	if _, err := netip.ParseAddr(server); err == nil && len(c.Nameservers) < mostNameservers {
		c.Nameservers = append(c.Nameservers, withPort)
	}
	// memberlist also takes a port or a host name, which Go's resolver passes over.
	if _, _, err := net.SplitHostPort(server); err == nil {
		withPort = server
	}
	if c.options.directNameserver == "" {
		c.options.directNameserver = withPort
	}
}

func (c *Config) setOption(option string) {
	name, value, _ := strings.Cut(option, ":")
	number := leadingNumber(value)
	switch name {
	case "ndots":
		c.Ndots = min(number, mostDots)
	case "timeout":
		c.Timeout = time.Duration(max(number, 1)) * time.Second
	case "attempts":
		c.options.attempts = min(max(number, 1), mostAttempts)
	case "rotate":
		c.options.rotate = true
	case "single-request", "single-request-reopen":
		c.options.oneAtATime = true
	case "use-vc", "usevc", "tcp":
		c.options.useTCP = true
	}
}

// leadingNumber reads the digits that text starts with. It gives 0 for none, and at most 65535.
func leadingNumber(text string) int {
	afterDigits := strings.TrimLeft(text, "0123456789")
	number, _ := strconv.ParseUint(strings.TrimSuffix(text, afterDigits), 10, 16)
	return int(number)
}
