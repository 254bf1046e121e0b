package official

import (
	"cmp"
	"net/netip"
	"path"
	"slices"
	"strings"
)

// The image's own directories.
const (
	DefaultDataDir   = "/consul/data"
	DefaultConfigDir = "/consul/config"
)

// LocalConfigVariable holds the text of a config file.
const LocalConfigVariable = "CONSUL_LOCAL_CONFIG"

// Container is what the script asks of its surroundings.
type Container struct {
	LookupEnv func(name string) (string, bool)
	// IsSubcommand says whether Consul has this subcommand. Each version has others.
	IsSubcommand func(name string) bool
	// FirstIPv4 returns an address of the interface that variable names.
	FirstIPv4 func(variable, iface string) (netip.Addr, error)
}

// Launch is what the script does with its arguments.
type Launch struct {
	Command []string
	// IsAgent says that Command is `consul agent`, followed by its flags.
	IsAgent            bool
	DataDir, ConfigDir string
	// DropsRoot says that root hands both directories to Consul's user, and becomes it.
	DropsRoot bool
	// LocalConfig is the text for LocalConfigPath. If it is empty, nothing is written.
	LocalConfig string
}

// LocalConfigPath is where CONSUL_LOCAL_CONFIG goes.
func (l Launch) LocalConfigPath() string { return path.Join(l.ConfigDir, "local.json") }

// Rewrite turns a container's arguments into what it runs. Its only errors are
// those of FirstIPv4.
func Rewrite(args []string, c Container) (Launch, error) {
	launch := Launch{
		Command:   args,
		DataDir:   cmp.Or(c.getenv("CONSUL_DATA_DIR"), DefaultDataDir),
		ConfigDir: cmp.Or(c.getenv("CONSUL_CONFIG_DIR"), DefaultConfigDir),
	}
	switch {
	case len(args) > 0 && args[0] == "agent":
		addresses, err := c.addressFlags()
		if err != nil {
			return Launch{}, err
		}
		head := []string{"consul", "agent", "-data-dir=" + launch.DataDir, "-config-dir=" + launch.ConfigDir}
		launch.Command = slices.Concat(head, addresses, args[1:])
	case c.goesToConsul(args):
		launch.Command = slices.Concat([]string{"consul"}, args)
	}

	launch.IsAgent = len(launch.Command) > 1 && path.Base(launch.Command[0]) == "consul" && launch.Command[1] == "agent"
	_, staysRoot := c.LookupEnv("CONSUL_DISABLE_PERM_MGMT")
	launch.DropsRoot = launch.Command[0] == "consul" && !staysRoot
	if text := c.getenv(LocalConfigVariable); text != "" {
		launch.LocalConfig = text + "\n"
	}
	return launch, nil
}

func (c Container) getenv(name string) string {
	value, _ := c.LookupEnv(name)
	return value
}

// goesToConsul reports whether args are for consul, and are not a command of their own.
func (c Container) goesToConsul(args []string) bool {
	switch {
	case len(args) == 0 || args[0] == "version" || strings.HasPrefix(args[0], "-"):
		return true
	case args[0] == "consul" || strings.Contains(args[0], "/"):
		return false
	}
	return c.IsSubcommand(args[0])
}

// addressFlags returns the -bind and -client flags that the variables ask for.
// CONSUL_BIND holds a whole flag, and beats CONSUL_BIND_INTERFACE. The same goes for CONSUL_CLIENT.
func (c Container) addressFlags() ([]string, error) {
	var flags []string
	for _, name := range []string{"bind", "client"} {
		flagVariable := "CONSUL_" + strings.ToUpper(name)
		if flag := c.getenv(flagVariable); flag != "" {
			// The script leaves the variable unquoted, so it splits at white space.
			flags = append(flags, strings.Fields(flag)...)
			continue
		}

		interfaceVariable := flagVariable + "_INTERFACE"
		iface := c.getenv(interfaceVariable)
		if iface == "" {
			continue
		}
		addr, err := c.FirstIPv4(interfaceVariable, strings.TrimSpace(iface))
		if err != nil {
			return nil, err
		}
		flags = append(flags, "-"+name+"="+addr.String())
	}
	return flags, nil
}
