package checks_test

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/onhost"
	"github.com/consul-init/consul-init/internal/host/machine/machinetest"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/checks"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

func TestCodesOfEachCheck(t *testing.T) {
	const (
		keyA, keyB = "3Zk9yU0hQm5vR2x8cE1hTw==", "q+3Jm/8ZpL0sVb6TnYc2Xw9Rk4HdGf7aUe1oIi5MNBQ="
		someID     = "6f1c2a9e-3b7d-4e58-9a10-c4d5e6f70812"
		server     = "-server -bootstrap "
	)
	type files = map[string]string
	peer := netip.MustParseAddrPort("10.0.0.2:8301")
	keyring, stored := files{"/data/serf/local.keyring": `["` + keyB + `"]`}, files{"/data/node-id": someID}
	voter := files{"/data/node-id": someID, "/data/raft/snapshots/1/meta.json": ""}
	rejected := func(listed int) agent.Peers {
		round := dnswait.Round{Others: append(make([]netip.AddrPort, listed-1), peer)}
		return agent.Peers{Round: round, Survey: &agent.Survey{Proofs: []gossip.KeyProof{{Peer: peer, Match: gossip.Rejected}}}}
	}
	member := func(name string, answer gossip.Presence) *agent.ProbedMember {
		return &agent.ProbedMember{Member: gossip.Member{Name: name, Addr: peer}.WithTags("id", someID), Presence: answer}
	}
	holder := func(answer gossip.Presence) agent.Peers {
		return agent.Peers{Survey: &agent.Survey{Holder: member("other", answer)}}
	}
	namesake := func(answer gossip.Presence) agent.Peers {
		return agent.Peers{Survey: &agent.Survey{Namesake: member("worker-1", answer)}}
	}
	lookup := func(err error) agent.Peers {
		return agent.Peers{Round: dnswait.Round{Results: []dnswait.Result{{Peer: dnswait.Peer{Host: "consul", Port: 8301}, Err: err}}}}
	}
	for _, c := range []struct {
		args    string
		request agent.Request
		files   files
		busy    []uint16
		peers   agent.Peers
		// want is each warning and failure, and says is in the first of them.
		want, says string
	}{
		{},
		{args: "-retry-join -server", want: "fail bad-argument"},
		{args: "-config-file=/gone.hcl", want: "fail config-invalid"},
		{args: "-config-file=/a.txt", files: files{"/a.txt": ""}, want: "warn config-skipped"},
		{args: "-encrypt=AAAA", want: "fail key-invalid"},
		{args: "-encrypt=AAAA", files: keyring, want: "warn key-invalid"},
		{args: "-encrypt=", want: "warn key-missing"},
		{request: agent.Request{RequireEncryption: true}, want: "fail key-missing"},
		{args: "-config-file=/c.hcl", files: files{"/c.hcl": `cloud { resource_id = "x" }`}, request: agent.Request{RequireEncryption: true}},
		{args: "-encrypt=" + keyA, files: keyring, want: "warn key-not-in-keyring"},
		{args: "-encrypt=" + keyA, request: agent.Request{GossipKey: new(secret.New(keyB))}, want: "fail key-overridden"},
		{args: "-encrypt=" + keyA, request: agent.Request{GossipKey: new(secret.New(keyB)), Disable: true}, want: "warn key-overridden"},
		{args: "-encrypt=" + keyA, request: agent.Request{GossipKey: new(secret.New(keyB + "\n" + keyA))}},
		{request: agent.Request{GossipKeyFile: "/gone", Skip: []string{"gossip-key"}}, want: "fail key-invalid"},
		{request: agent.Request{GossipKeyFile: "/gone", Disable: true}, want: "fail key-invalid"},
		{request: agent.Request{GossipKeyFile: "/gone"}, files: keyring, want: "warn key-invalid"},
		{args: "-disable-keyring-file", request: agent.Request{GossipKey: new(secret.New(keyA))}, want: "fail key-on-data-volume", says: "--out"},
		{request: agent.Request{RequireEncryption: true, Disable: true}, want: "fail key-missing"},
		{request: agent.Request{RequireEncryption: true, Skip: []string{"gossip-key"}}, want: "fail key-missing"},
		{args: "-dev", request: agent.Request{RequireEncryption: true}, want: "fail key-missing"},
		{args: "-encrypt=", request: agent.Request{GossipKey: new(secret.New(keyA)), Disable: true}, want: "fail key-overridden"},
		{args: "-disable-keyring-file", request: agent.Request{GossipKey: new(secret.New(keyA)), Out: "/run/out.json"}},
		{args: "-encrypt=" + keyA, peers: rejected(1), want: "fail key-mismatch"},
		{args: "-encrypt=" + keyA, peers: rejected(3), want: "warn key-mismatch"},
		{files: keyring, peers: rejected(1), want: "warn key-mismatch"},
		{args: "-node-id=x", want: "fail id-invalid"},
		{files: files{"/data/node-id": ""}, want: "fail id-invalid"},
		{args: server, files: files{"/data/raft/snapshots/1/meta.json": ""}, want: "warn id-missing"},
		{files: files{"/data/node-id": someID, "/data/consul-init/node-names.json": `{"names": {"` + someID + `": "old name"}}`},
			want: "warn id-renamed", says: "force-leave -prune 'old name'"},
		{files: stored, peers: holder(gossip.Present), want: "warn id-taken", says: "random ID"},
		{args: server, files: voter, peers: holder(gossip.Present), want: "fail id-taken"},
		{files: stored, peers: holder(gossip.Absent), want: "warn id-taken", says: "force-leave"},
		{files: stored, peers: holder(gossip.Unknown), want: "warn id-taken", says: "may be alive"},
		{peers: namesake(gossip.Present), want: "warn name-taken", says: "unharmed"},
		{args: server, files: voter, peers: namesake(gossip.Present), want: "warn name-taken", says: "overwrite each other"},
		{peers: namesake(gossip.Unknown), want: "warn name-held"},
		{peers: namesake(gossip.Absent)},
		{peers: namesake(gossip.Absent), request: agent.Request{NoHandover: true}, want: "warn name-held"},
		{args: "-join=a,b", want: "warn peer-invalid"},
		{args: "-retry-join=consul", peers: lookup(errors.New("NXDOMAIN")), want: "warn peer-unresolved"},
		{args: "-retry-join=consul", peers: lookup(&dnswait.WildcardError{}), want: "warn peer-wildcard"},
		{args: "-data-dir=", want: "fail data-dir-missing"},
		{args: "-data-dir=", request: agent.Request{Disable: true, GossipKey: new(secret.New(keyA))}, want: "fail out-missing"},
		{files: files{"/data/serf/local.keyring": "["}, want: "fail keyring-damaged"},
		{args: server, files: files{"/data/raft/peers.json": "[]"}, want: "warn peers-json-ignored"},
		{args: server, files: files{"/data/raft/peers.json": "[]", "/data/raft/peers.info": ""}, want: "fail peers-json-invalid"},
		{args: "-config-file=/g.json", request: agent.Request{Out: "/g.json"}, files: files{"/g.json": `{"encrypt": "` + keyA + `"}`}, want: "fail out-not-ours"},
		{request: agent.Request{Out: "/g.json"}, files: files{"/g.json": `{"ui": true}`}, want: "warn out-not-ours"},
		{busy: []uint16{8500}, want: "fail port-in-use"},
		{args: "-bind=10.0.0.9", want: "fail address-not-local"},
		{args: "-advertise=host", want: "fail address-invalid"},
		{args: "-bootstrap", want: "fail bootstrap-conflict"},
		{args: "-server -bootstrap-expect=2 -retry-join=consul", want: "warn even-servers"},
	} {
		c.request.Command = strings.Fields("-data-dir=/data " + c.args)
		facts, err := onhost.ReadFacts(machinetest.New(c.files, c.busy...), c.request)
		if err != nil {
			t.Fatal(err)
		}
		start := agent.Settle(agent.Decide(facts), c.peers)
		cluster := diagnosis.Before(start, diagnosis.DryRun)
		if start.KeyAgreement != nil {
			cluster.Agents = append(cluster.Agents, diagnosis.ObservedAgent{Member: diagnosis.Member{Addr: peer}, Reach: diagnosis.OtherKey, Key: start.KeyAgreement.Proof.Match})
		}
		findings := checks.All(start, cluster)
		for _, name := range checks.Names() {
			if !slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Check == name }) && c.want == "" {
				t.Errorf("%q: %s has no finding", c.args, name)
			}
		}
		var got []string
		faults := slices.DeleteFunc(findings, func(f finding.Finding) bool { return f.Status == finding.StatusOK || f.Status == finding.StatusSkip })
		for _, f := range faults {
			got = append(got, fmt.Sprint(f.Status, " ", f.Code))
		}
		if strings.Join(got, ", ") != c.want || len(faults) > 0 && (faults[0].Hint == "" || !strings.Contains(faults[0].Err().Error(), c.says)) {
			t.Errorf("%q with %+v: want %q, got %v: %v", c.args, c.request, c.want, got, faults)
		}
	}
}
