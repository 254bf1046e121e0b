package entrypoint

import (
	"bytes"
	"context"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/consul/official"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/host/secret"
)

// thisContainer answers from the running system.
func thisContainer(ctx context.Context, log hclog.Logger) official.Container {
	return official.Container{
		LookupEnv:    os.LookupEnv,
		IsSubcommand: func(name string) bool { return consulHasSubcommand(ctx, name) },
		FirstIPv4: func(variable, iface string) (netip.Addr, error) {
			addr, err := firstIPv4(variable, iface)
			if err == nil {
				log.Info("found the address for "+variable, "interface", iface, "address", addr)
			}
			return addr, err
		},
	}
}

// consulHasSubcommand asks as the script does: the help of a subcommand has the words "consul NAME".
func consulHasSubcommand(ctx context.Context, name string) bool {
	path, err := process.Find("consul")
	if err != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	help, _ := exec.CommandContext(ctx, path, "--help", name).CombinedOutput()
	return bytes.Contains(help, []byte("consul "+name))
}

// firstIPv4 returns an address of the interface called name. variable is where the name came from.
func firstIPv4(variable, name string) (netip.Addr, error) {
	host, err := machine.Local().Network.Interfaces()
	if err != nil {
		return netip.Addr{}, exit.Errorf(exit.CheckFailed, "Give the address itself, with -bind or -client.",
			"%s: cannot list the interfaces: %v", variable, err)
	}

	problem := "does not exist"
	for _, iface := range host {
		if iface.Name != name {
			continue
		}
		if i := slices.IndexFunc(iface.Addrs, netip.Addr.Is4); i >= 0 {
			return iface.Addrs[i], nil
		}
		problem = "has no IPv4 address"
	}
	return netip.Addr{}, exit.Errorf(exit.CheckFailed, "Name one that has an IPv4 address. "+host.Describe(),
		"%s: the interface %q %s", variable, secret.Show(name), problem)
}
