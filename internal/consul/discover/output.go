package discover

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/consul-init/consul-init/dnswait"
)

// nameWithPort is what `discover` prints for an SRV record. No other word is looked up, since it may be a secret.
var nameWithPort = regexp.MustCompile(`^((?:[\w-]+\.)+[A-Za-z][\w-]*\.?):(\d+)$`)

// readOutput takes each word for an address, with or without a port or quotes. Its errors quote none.
func readOutput(ctx context.Context, output string, lookup dnswait.LookupFunc) dnswait.Answer {
	var answer dnswait.Answer
	noAddress := errors.New("the program printed no address")
	for i, word := range strings.Fields(output) {
		word = strings.Trim(word, `"'`)
		addr, _ := netip.ParseAddr(word)
		addrPort, _ := netip.ParseAddrPort(word)
		name, port := splitName(word)

		switch {
		case isJoinable(addr):
			answer.Addrs = append(answer.Addrs, addr.Unmap())
		case isJoinable(addrPort.Addr()) && addrPort.Port() != 0:
			answer.WithPorts = append(answer.WithPorts, netip.AddrPortFrom(addrPort.Addr().Unmap(), addrPort.Port()))
		case port != 0:
			noAddress = errors.New("no name that the program printed resolves")
			answer.WithPorts = append(answer.WithPorts, withPort(lookup(ctx, name), port)...)
		default:
			err := fmt.Errorf("word %d of the program's output is not IP, IP:PORT or NAME:PORT: it must print only those", i+1)
			return dnswait.Answer{Err: err}
		}
	}

	if len(answer.Addrs)+len(answer.WithPorts) == 0 {
		answer.Err = noAddress
	}
	return answer
}

func isJoinable(addr netip.Addr) bool {
	return addr.IsValid() && addr.Zone() == "" && !addr.IsUnspecified()
}

// splitName returns the port 0 for a word that is no nameWithPort.
func splitName(word string) (name string, port uint16) {
	match := nameWithPort.FindStringSubmatch(word)
	if match == nil {
		return "", 0
	}
	number, err := strconv.ParseUint(match[2], 10, 16)
	if err != nil {
		return "", 0
	}
	return match[1], uint16(number)
}

// withPort leaves out what only a wildcard gave.
func withPort(answer dnswait.Answer, port uint16) []netip.AddrPort {
	if answer.Wildcard != "" {
		return nil
	}
	var addrs []netip.AddrPort
	for _, addr := range answer.Addrs {
		addrs = append(addrs, netip.AddrPortFrom(addr, port))
	}
	return addrs
}
