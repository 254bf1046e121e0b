package diagnosis

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// sanitized makes a peer's text safe to print, and to paste by mistake: what a
// shell or a terminal would act on becomes an underscore.
func sanitized(text string) string {
	shortened := fmt.Sprintf("%.128s", text)
	return strings.Map(func(r rune) rune {
		switch {
		case r >= 'a' && r <= 'z', r >= 'A' && r <= 'Z', r >= '0' && r <= '9', r == '-', r == '.':
			return r
		}
		return '_'
	}, shortened)
}

// name falls back to the address, for an agent that nobody has named.
func (m Member) name() string {
	if m.Title == "" && m.Name == "" {
		return m.Addr.Addr().String()
	}
	return cmp.Or(m.Title, sanitized(m.Name))
}

// label is the name, followed by the IP address if that adds anything.
func (m Member) label() string {
	if m.Name == "" || m.Title != "" || !m.Addr.IsValid() {
		return m.name()
	}
	return fmt.Sprintf("%s (%v)", m.name(), m.Addr.Addr())
}

func names(agents []ObservedAgent) string  { return list(each(agents, ObservedAgent.name)) }
func labels(agents []ObservedAgent) string { return list(each(agents, ObservedAgent.label)) }

func addresses(addrs []netip.AddrPort) string { return list(each(addrs, netip.AddrPort.String)) }

// list writes "a, b and c".
func list(words []string) string {
	const most = 12
	if len(words) > most {
		words = append(slices.Clone(words[:most]), fmt.Sprint(len(words)-most, " more"))
	}
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " and " + words[len(words)-1]
}

// byCount picks the form that goes with a count.
func byCount(count int, one, several string) string {
	if count == 1 {
		return one
	}
	return several
}

// subject names the one agent that a finding is about. It is empty if there are several.
func subject(agents []ObservedAgent) string {
	if len(agents) != 1 {
		return ""
	}
	return agents[0].name()
}
