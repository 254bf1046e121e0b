package agent

import (
	"strings"
	"testing"
)

func TestMisspeltVariables(t *testing.T) {
	for names, want := range map[string]string{
		"CONSUL_INIT_GOSSIP_KEYFILE":                             "fatal CONSUL_INIT_GOSSIP_KEY_FILE",
		"CONSUL_INIT_REQUIRE_ENCRYPT":                            "fatal CONSUL_INIT_REQUIRE_ENCRYPTION",
		"CONSULINIT_GOSSIP_KEY":                                  "fatal CONSUL_INIT_GOSSIP_KEY",
		"consul_init_gossip_key":                                 "fatal CONSUL_INIT_GOSSIP_KEY",
		"CONSUL_INIT_PEERS":                                      "CONSUL_INIT_PEER",
		"CONSUL_INIT_TIMOUT":                                     "CONSUL_INIT_TIMEOUT",
		"CONSUL_INIT_GOSSIP_KEYFILE CONSUL_INIT_GOSSIP_KEY_FILE": "CONSUL_INIT_GOSSIP_KEY_FILE",
		"CONSUL_INIT_GOSSIP_KEY CONSUL_INIT_GRACE CONSUL_INIT CONSUL_INIT_IMAGE CONSUL_HTTP_ADDR CONSUL_GOSSIP_KEY":  "",
		"CONSUL_INIT_PORT CONSUL_INIT_SERVICE_HOST CONSUL_INIT_PORT_80_TCP_ADDR CONSUL_INIT_GOSSIP_KEY_SERVICE_PORT": "",
	} {
		found, err := MisspeltVariables(strings.Fields(names))
		got := ""
		for _, v := range found {
			got += v.Likely
		}
		isRight := err == nil && got == want
		if likely, fatal := strings.CutPrefix(want, "fatal "); fatal {
			isRight = err != nil && strings.Contains(err.Error(), "Name it "+likely+",")
		}
		if !isRight {
			t.Errorf("%s: got %q and %v, want %q", names, got, err, want)
		}
	}
}
