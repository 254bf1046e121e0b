package official

import (
	"errors"
	"net/netip"
	"strings"
	"testing"
)

var errNoInterface = errors.New("no such interface")

func madeUp(env map[string]string) Container {
	return Container{
		LookupEnv: func(name string) (string, bool) {
			value, set := env[name]
			return value, set
		},
		IsSubcommand: func(name string) bool { return name == "members" },
		FirstIPv4: func(_, iface string) (netip.Addr, error) {
			if iface != "eth0" {
				return netip.Addr{}, errNoInterface
			}
			return netip.MustParseAddr("10.0.0.5"), nil
		},
	}
}

func TestRewrite(t *testing.T) {
	const agent = "consul agent -data-dir=/consul/data -config-dir=/consul/config"
	type env = map[string]string
	for _, row := range []struct {
		args               string
		env                env
		command            string
		isAgent, dropsRoot bool
	}{
		{"agent -server", nil, agent + " -server", true, true},
		{"agent", env{"CONSUL_DATA_DIR": "/d", "CONSUL_CONFIG_DIR": ""},
			"consul agent -data-dir=/d -config-dir=/consul/config", true, true},
		{"agent -ui", env{"CONSUL_BIND_INTERFACE": "eth0", "CONSUL_CLIENT": "-client 0.0.0.0", "CONSUL_CLIENT_INTERFACE": "ignored"},
			agent + " -bind=10.0.0.5 -client 0.0.0.0 -ui", true, true},
		{"agent", env{"CONSUL_DISABLE_PERM_MGMT": ""}, agent, true, false},
		{"consul agent -ui", env{"CONSUL_BIND_INTERFACE": "ignored"}, "consul agent -ui", true, true},
		{"/bin/consul agent", nil, "/bin/consul agent", true, false},
		{"", nil, "consul", false, true},
		{"--version", nil, "consul --version", false, true},
		{"version", nil, "consul version", false, true},
		{"members -wan", nil, "consul members -wan", false, true},
		{"sh -c true", nil, "sh -c true", false, false},
	} {
		got, err := Rewrite(strings.Fields(row.args), madeUp(row.env))
		if err != nil || strings.Join(got.Command, " ") != row.command || got.IsAgent != row.isAgent || got.DropsRoot != row.dropsRoot {
			t.Errorf("%q with %v gives %+v (%v)", row.args, row.env, got, err)
		}
	}
}

func TestRewriteGivesTheLocalConfig(t *testing.T) {
	got, err := Rewrite([]string{"sh"}, madeUp(map[string]string{"CONSUL_LOCAL_CONFIG": "{}", "CONSUL_CONFIG_DIR": "/etc/consul.d/"}))
	if err != nil || got.LocalConfig != "{}\n" || got.LocalConfigPath() != "/etc/consul.d/local.json" {
		t.Errorf("got %+v (%v)", got, err)
	}
}

func TestRewriteFailsWithoutTheInterface(t *testing.T) {
	_, err := Rewrite([]string{"agent"}, madeUp(map[string]string{"CONSUL_CLIENT_INTERFACE": "eth9"}))
	if !errors.Is(err, errNoInterface) {
		t.Errorf("got %v", err)
	}
}
