package running

import (
	"fmt"
	"strings"
	"testing"
)

func TestWhatAWaitingProcessTells(t *testing.T) {
	const none = "no agent waits"
	for _, test := range []struct{ command, environment, want string }{
		{"consul-init run -- consul agent -server", "", `[consul agent -server] [] "" false`},
		{"/bin/consul-init prepare --peer a --peer=b,c -- consul agent", "CONSUL_INIT_PEER=d", `[consul agent] [b c a] "" false`},
		{"consul-init run --gossip-key-file=/key -- consul agent", "CONSUL_INIT_PEER=d", `[consul agent] [d] "/key" false`},
		{"consul-init run --peer=exec=program -- consul agent", "CONSUL_INIT_GOSSIP_KEY=key", `[consul agent] [] "" true`},
		{"/bin/docker-entrypoint.sh consul agent -server", "", `[consul agent -server] [] "" false`},
		{"consul-init entrypoint agent", "CONSUL_INIT_GOSSIP_KEY_FILE=/key", `[] [] "/key" false`},
		{"consul-init doctor -- consul agent -node run", "", none},
		{"sudo consul-init run -- consul agent", "", none},
	} {
		got := none
		if command := strings.Fields(test.command); precedesAgent(command) {
			r := requestOf(command, strings.Fields(test.environment))
			got = fmt.Sprintf("%v %v %q %v", r.Command, r.Peers, r.GossipKeyFile, r.GossipKey != nil)
		}
		if got != test.want {
			t.Errorf("%s: got %s, want %s", test.command, got, test.want)
		}
	}
}
