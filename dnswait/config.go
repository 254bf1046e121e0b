package dnswait

import (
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
	// HostsFile is read at each lookup. It may be empty.
	HostsFile string

	options options
	// origin is nil unless the Config was read from a file.
	origin *origin
}

// options are the rest of what resolv.conf and nsswitch.conf say.
type options struct {
	attempts int
	useTCP   bool
	rotate   bool
	// oneAtATime means that the queries for A and AAAA must not overlap.
	oneAtATime bool
	// directNameserver is the first in the file, as memberlist reads it.
	directNameserver string
	// switchFile is the path of nsswitch.conf.
	switchFile string
}

// origin is a resolv.conf as it was read, to notice when the file or the
// caller changes something.
type origin struct {
	path, text string
	// nameservers is the very slice that the caller got.
	nameservers []string
}

// SystemConfig reads /etc/resolv.conf, with the fallbacks of Go's resolver,
// which Consul uses. A Resolver that is made from it follows later changes of
// that file, except in the fields that the caller has replaced.
func SystemConfig() Config {
	return readConfig("/etc/resolv.conf")
}

// reread returns the Config with the file's present content, if that is new.
func (c Config) reread() (_ Config, changed bool) {
	if c.origin == nil || readText(c.origin.path) == c.origin.text {
		return c, false
	}

	// A field that differs from the old text was replaced by the caller, and stays.
	was := parseResolvConf(c.origin.text)
	now := readConfig(c.origin.path)
	if c.ownNameservers() {
		now.Nameservers = c.Nameservers
	}
	if !slices.Equal(c.Search, was.Search) {
		now.Search = c.Search
	}
	if c.Ndots != was.Ndots {
		now.Ndots = c.Ndots
	}
	if c.Timeout != was.Timeout {
		now.Timeout = c.Timeout
	}
	now.HostsFile = c.HostsFile
	now.options.switchFile = c.options.switchFile
	return now, true
}

// ownNameservers reports whether the caller chose the nameservers, even if they
// are those that the file names today.
func (c Config) ownNameservers() bool {
	if c.origin == nil {
		return true
	}
	inFile := parseResolvConf(c.origin.text).Nameservers
	if !slices.Equal(c.Nameservers, inFile) {
		return true
	}
	sameSlice := &c.Nameservers[0] == &c.origin.nameservers[0]
	return !sameSlice
}

// directNameserver is the one that memberlist asks before Go's resolver runs.
func (c Config) directNameserver() string {
	if c.ownNameservers() || c.options.directNameserver == "" {
		return c.Nameservers[0]
	}
	return c.options.directNameserver
}

// candidates lists the full names that Go's resolver tries for name, in order.
func (c Config) candidates(name string) []string {
	domains := append(slices.Clone(c.Search), "")
	switch {
	case dns.IsFqdn(name):
		domains = []string{""}
	case strings.Count(name, ".") >= c.Ndots:
		domains = slices.Insert(domains, 0, "")
	}
	var names []string
	for _, domain := range domains {
		full := dns.Fqdn(dns.Fqdn(name) + strings.Trim(domain, "."))
		if _, valid := dns.IsDomainName(full); valid && !slices.Contains(names, full) {
			names = append(names, full)
		}
	}
	return names
}

// likeliest guesses the full name under which a missing name will appear. With
// svc.cluster.local on the search list, consul.infra.svc belongs in cluster.local.
// A wrong guess costs time, never a wrong answer.
func (c Config) likeliest(name string) string {
	candidates := c.candidates(name)
	dot := strings.LastIndex(name, ".")
	if dot < 0 {
		return candidates[0]
	}
	for _, domain := range c.Search {
		first, parent, _ := strings.Cut(domain, ".")
		full := dns.Fqdn(name + "." + parent)
		if strings.EqualFold(first, name[dot+1:]) && slices.Contains(candidates, full) {
			return full
		}
	}
	return dns.Fqdn(name)
}
