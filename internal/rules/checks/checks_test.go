package checks_test

import (
	"errors"
	"net/netip"
	"testing"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

const (
	keyA       = "3Zk9yU0hQm5vR2x8cE1hTw=="
	keyB       = "q+3Jm/8ZpL0sVb6TnYc2Xw9Rk4HdGf7aUe1oIi5MNBQ="
	someID     = "6f1c2a9e-3b7d-4e58-9a10-c4d5e6f70812"
	loneServer = "-server -bootstrap "
)

var peerAddr = netip.MustParseAddrPort("10.0.0.2:8301")

// files maps a path to its content.
type files = map[string]string

func ownKey(text string) *secret.Text { return new(secret.New(text)) }

func TestCodesOfArgumentsAndConfig(t *testing.T) {
	judgeHosts(t, map[string]hostCase{
		"nothing wrong":      {},
		"a flag for a value": {args: "-retry-join -server", want: "fail bad-argument"},
		"a missing file":     {args: "-config-file=/gone.hcl", want: "fail config-invalid"},
		"an unknown extension": {
			args:  "-config-file=/a.txt",
			files: files{"/a.txt": ""},
			want:  "warn config-skipped",
		},
	})
}

func TestCodesOfGossipKey(t *testing.T) {
	keyring := files{"/data/serf/local.keyring": `["` + keyB + `"]`}
	// rejected has so many peers listed, of which one answers, and refuses the key.
	rejected := func(listed int) agent.Peers {
		round := dnswait.Round{Others: append(make([]netip.AddrPort, listed-1), peerAddr)}
		proofs := []gossip.KeyProof{{Peer: peerAddr, Match: gossip.Rejected}}
		return agent.Peers{Round: round, Survey: &agent.Survey{Proofs: proofs}}
	}

	judgeHosts(t, map[string]hostCase{
		"too short": {args: "-encrypt=AAAA", want: "fail key-invalid"},
		"too short, beside a keyring": {
			args:  "-encrypt=AAAA",
			files: keyring,
			want:  "warn key-invalid",
		},
		"empty":    {args: "-encrypt=", want: "warn key-missing"},
		"required": {request: agent.Request{RequireEncryption: true}, want: "fail key-missing"},
		"required, and from HCP": {
			args:    "-config-file=/c.hcl",
			files:   files{"/c.hcl": `cloud { resource_id = "x" }`},
			request: agent.Request{RequireEncryption: true},
		},
		"not in the keyring": {
			args:  "-encrypt=" + keyA,
			files: keyring,
			want:  "warn key-not-in-keyring",
		},
		"own key overridden": {
			args:    "-encrypt=" + keyA,
			request: agent.Request{GossipKey: ownKey(keyB)},
			want:    "fail key-overridden",
		},
		"own key overridden, disabled": {
			args:    "-encrypt=" + keyA,
			request: agent.Request{GossipKey: ownKey(keyB), Disable: true},
			want:    "warn key-overridden",
		},
		"encrypt is among the own keys": {
			args:    "-encrypt=" + keyA,
			request: agent.Request{GossipKey: ownKey(keyB + "\n" + keyA)},
		},
		"no key file, skipped": {
			request: agent.Request{GossipKeyFile: "/gone", Skip: []string{"gossip-key"}},
			want:    "fail key-invalid",
		},
		"no key file, disabled": {
			request: agent.Request{GossipKeyFile: "/gone", Disable: true},
			want:    "fail key-invalid",
		},
		"no key file, beside a keyring": {
			request: agent.Request{GossipKeyFile: "/gone"},
			files:   keyring,
			want:    "warn key-invalid",
		},
		"written to the data volume": {
			args:    "-disable-keyring-file",
			request: agent.Request{GossipKey: ownKey(keyA)},
			want:    "fail key-on-data-volume",
			says:    "--out",
		},
		"required, disabled": {
			request: agent.Request{RequireEncryption: true, Disable: true},
			want:    "fail key-missing",
		},
		"required, skipped": {
			request: agent.Request{RequireEncryption: true, Skip: []string{"gossip-key"}},
			want:    "fail key-missing",
		},
		"required, with -dev": {
			args:    "-dev",
			request: agent.Request{RequireEncryption: true},
			want:    "fail key-missing",
		},
		"own key emptied, disabled": {
			args:    "-encrypt=",
			request: agent.Request{GossipKey: ownKey(keyA), Disable: true},
			want:    "fail key-overridden",
		},
		"written to another volume": {
			args:    "-disable-keyring-file",
			request: agent.Request{GossipKey: ownKey(keyA), Out: "/run/out.json"},
		},
		"refused by the only peer": {
			args:  "-encrypt=" + keyA,
			peers: rejected(1),
			want:  "fail key-mismatch",
		},
		"refused by one peer of three": {
			args:  "-encrypt=" + keyA,
			peers: rejected(3),
			want:  "warn key-mismatch",
		},
		"a keyring that is refused": {
			files: keyring,
			peers: rejected(1),
			want:  "warn key-mismatch",
		},
	})
}

func TestCodesOfNodeID(t *testing.T) {
	stored := files{"/data/node-id": someID}
	voter := files{"/data/node-id": someID, "/data/raft/snapshots/1/meta.json": ""}
	probed := func(name string, presence gossip.Presence) *agent.ProbedMember {
		listed := gossip.Member{Name: name, Addr: peerAddr}.WithTags("id", someID)
		return &agent.ProbedMember{Member: listed, Presence: presence}
	}
	holder := func(presence gossip.Presence) agent.Peers {
		return agent.Peers{Survey: &agent.Survey{Holder: probed("other", presence)}}
	}
	namesake := func(presence gossip.Presence) agent.Peers {
		return agent.Peers{Survey: &agent.Survey{Namesake: probed("worker-1", presence)}}
	}

	judgeHosts(t, map[string]hostCase{
		"not a UUID":    {args: "-node-id=x", want: "fail id-invalid"},
		"an empty file": {files: files{"/data/node-id": ""}, want: "fail id-invalid"},
		"raft state without an ID": {
			args:  loneServer,
			files: files{"/data/raft/snapshots/1/meta.json": ""},
			want:  "warn id-missing",
		},
		"renamed": {
			files: files{
				"/data/node-id":                     someID,
				"/data/consul-init/node-names.json": `{"names": {"` + someID + `": "old name"}}`,
			},
			want: "warn id-renamed",
			says: "force-leave -prune 'old name'",
		},
		"a client's ID is taken": {
			files: stored,
			peers: holder(gossip.Present),
			want:  "warn id-taken",
			says:  "random ID",
		},
		"a voter's ID is taken": {
			args:  loneServer,
			files: voter,
			peers: holder(gossip.Present),
			want:  "fail id-taken",
		},
		"the ID's holder is gone": {
			files: stored,
			peers: holder(gossip.Absent),
			want:  "warn id-taken",
			says:  "force-leave",
		},
		"the ID's holder may be alive": {
			files: stored,
			peers: holder(gossip.Unknown),
			want:  "warn id-taken",
			says:  "may be alive",
		},
		"the name is taken": {
			peers: namesake(gossip.Present),
			want:  "warn name-taken",
			says:  "unharmed",
		},
		"name and ID are taken": {
			args:  loneServer,
			files: voter,
			peers: namesake(gossip.Present),
			want:  "warn name-taken",
			says:  "overwrite each other",
		},
		"the namesake may be alive": {peers: namesake(gossip.Unknown), want: "warn name-held"},
		"the namesake is gone":      {peers: namesake(gossip.Absent)},
		"gone, without a handover": {
			peers:   namesake(gossip.Absent),
			request: agent.Request{NoHandover: true},
			want:    "warn name-held",
		},
	})
}

func TestCodesOfPeers(t *testing.T) {
	lookup := func(err error) agent.Peers {
		result := dnswait.Result{Peer: dnswait.Peer{Host: "consul", Port: 8301}, Err: err}
		return agent.Peers{Round: dnswait.Round{Results: []dnswait.Result{result}}}
	}

	judgeHosts(t, map[string]hostCase{
		"two names in one entry": {args: "-join=a,b", want: "warn peer-invalid"},
		"no such name": {
			args:  "-retry-join=consul",
			peers: lookup(errors.New("NXDOMAIN")),
			want:  "warn peer-unresolved",
		},
		"only a wildcard": {
			args:  "-retry-join=consul",
			peers: lookup(&dnswait.WildcardError{}),
			want:  "warn peer-wildcard",
		},
	})
}

func TestCodesOfDataDir(t *testing.T) {
	judgeHosts(t, map[string]hostCase{
		"none": {args: "-data-dir=", want: "fail data-dir-missing"},
		"no place for the key": {
			args:    "-data-dir=",
			request: agent.Request{Disable: true, GossipKey: ownKey(keyA)},
			want:    "fail out-missing",
		},
		"a damaged keyring": {
			files: files{"/data/serf/local.keyring": "["},
			want:  "fail keyring-damaged",
		},
		"peers.json alone": {
			args:  loneServer,
			files: files{"/data/raft/peers.json": "[]"},
			want:  "warn peers-json-ignored",
		},
		"peers.json without raft state": {
			args:  loneServer,
			files: files{"/data/raft/peers.json": "[]", "/data/raft/peers.info": ""},
			want:  "fail peers-json-invalid",
		},
		"--out is the user's config": {
			args:    "-config-file=/g.json",
			request: agent.Request{Out: "/g.json"},
			files:   files{"/g.json": `{"encrypt": "` + keyA + `"}`},
			want:    "fail out-not-ours",
		},
		"--out is another file": {
			request: agent.Request{Out: "/g.json"},
			files:   files{"/g.json": `{"ui": true}`},
			want:    "warn out-not-ours",
		},
	})
}

func TestCodesOfAddressAndBootstrap(t *testing.T) {
	judgeHosts(t, map[string]hostCase{
		"a busy port":              {busy: []uint16{8500}, want: "fail port-in-use"},
		"another host's address":   {args: "-bind=10.0.0.9", want: "fail address-not-local"},
		"a name for an address":    {args: "-advertise=host", want: "fail address-invalid"},
		"a client that bootstraps": {args: "-bootstrap", want: "fail bootstrap-conflict"},
		"two servers": {
			args: "-server -bootstrap-expect=2 -retry-join=consul",
			want: "warn even-servers",
		},
	})
}
