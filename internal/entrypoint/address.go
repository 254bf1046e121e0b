package entrypoint

import (
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/agentconfig"
	"github.com/consul-init/consul-init/internal/exit"
)

// addressFlags returns the -bind and -client flags that the variables ask for.
func addressFlags(log hclog.Logger) (flags []string, err error) {
	for _, name := range []string{"bind", "client"} {
		variable := "CONSUL_" + strings.ToUpper(name)
		whole, iface := os.Getenv(variable), os.Getenv(variable+"_INTERFACE")
		if whole != "" || iface == "" {
			// The script leaves the variable unquoted, so it splits at white space.
			flags = append(flags, strings.Fields(whole)...)
			continue
		}
		addr, err := firstIPv4(variable+"_INTERFACE", strings.TrimSpace(iface))
		if err != nil {
			return nil, err
		}
		log.Info("found the "+name+" address", "interface", iface, "address", addr)
		flags = append(flags, "-"+name+"="+addr.String())
	}
	return flags, nil
}

func firstIPv4(variable, name string) (netip.Addr, error) {
	host, err := agentconfig.ThisHost()
	if err != nil {
		return netip.Addr{}, exit.Errorf(exit.CheckFailed, "Give the address itself, with -bind or -client.", "%s: cannot list the interfaces: %v", variable, err)
	}
	problem := "does not exist"
	for _, iface := range host.Interfaces {
		if iface.Name != name {
			continue
		}
		if i := slices.IndexFunc(iface.Addrs, netip.Addr.Is4); i >= 0 {
			return iface.Addrs[i], nil
		}
		problem = "has no IPv4 address"
	}
	return netip.Addr{}, exit.Errorf(exit.CheckFailed, "Name one that has an IPv4 address. "+host.Describe(), "%s: the interface %q %s", variable, name, problem)
}
