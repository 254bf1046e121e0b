package checks_test

import (
	"testing"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

// Each of these states is easily mistaken for a worse one.
func TestMessagesSayOnlyWhatIsKnown(t *testing.T) {
	holder := member("other", 2, "id", someID)
	timedOut := surveyed(pool(holder))
	timedOut.Survey.Holder = &agent.ProbedMember{Member: holder, Presence: gossip.Unknown}

	judgeSituations(t, map[string]situation{
		"a holder that timed out": {
			args:  "-node=me",
			files: files{"/data/node-id": someID},
			peers: timedOut,
			want:  "warn id-taken",
			says:  saying("It may be alive"),
		},
		"PEM text for a path": {
			hcl:  `ca_file = "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----"`,
			want: "fail tls-file",
			says: saying("holds PEM text"),
		},
		"a key from cloud {}": {
			hcl:  `cloud { resource_id = "organization/a" }`,
			says: saying("cloud will supply the key"),
		},
		"and it is insisted on": {
			hcl:    `cloud { resource_id = "organization/a" }`,
			adjust: func(f *agent.Facts) { f.Request.RequireEncryption = true },
		},
	})
}
