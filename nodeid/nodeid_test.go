package nodeid_test

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/nodeid"
)

const (
	worker1 = "55c9f142-274f-51a2-9aa3-52b87cae2e2a"
	oldID   = "6f1c2a9e-3b7d-4e58-9a10-c4d5e6f70812"
)

func TestDerivationIsFrozen(t *testing.T) {
	for _, got := range []string{
		nodeid.Derive("dc1", "default", "worker-1"),
		nodeid.Derive("", "", "Worker-1"),
		nodeid.Derive("DC1", "Default", "WORKER-1"),
	} {
		if got != worker1 {
			t.Errorf("got %s, want %s", got, worker1)
		}
	}
	if nodeid.Derive("dc2", "", "worker-1") == worker1 || nodeid.Derive("", "team", "worker-1") == worker1 {
		t.Error("the datacenter or the partition makes no difference")
	}
}

func TestParseTakesOnlyConsulsForm(t *testing.T) {
	if got, err := nodeid.Parse(strings.ToUpper(oldID)); got != oldID {
		t.Errorf("got %q, %v", got, err)
	}
	notIDs := []string{"", "server-0", "{" + oldID + "}", "urn:uuid:" + oldID, strings.ReplaceAll(oldID, "-", ""), oldID + "\n"}
	for _, text := range notIDs {
		if _, err := nodeid.Parse(text); err == nil {
			t.Errorf("%q passes", text)
		}
	}
}

var here = netip.MustParseAddrPort("10.0.0.7:8301")

func TestNoTwoLiveAgentsDeriveOneID(t *testing.T) {
	ids := map[string]bool{}
	for _, a := range []nodeid.Agent{
		{Name: "worker-1", Addr: here, BootID: "a"},
		{Name: "worker-2", Addr: here, BootID: "a"},
		{Name: "worker-1", Addr: here, BootID: "b"},
		{Name: "worker-1", Addr: here, BootID: "a", Datacenter: "dc2"},
		{Name: "worker-1", Addr: netip.AddrPortFrom(here.Addr(), 9301), BootID: "a"},
		{Name: "worker-1", Addr: netip.AddrPortFrom(here.Addr().Next(), 8301), BootID: "a"},
		{Name: "worker-1"},
		{Name: "worker-1"},
	} {
		id := nodeid.Choose(a, nodeid.Stored{}).ID
		changes := a.Addr.IsValid() && id != nodeid.Choose(a, nodeid.Stored{}).ID
		if ids[id] || changes {
			t.Errorf("%+v shares its ID, or does not get it again", a)
		}
		ids[id] = true
	}
	if id := (nodeid.Agent{Name: "worker-1", Addr: here, BootID: "a", Mode: nodeid.ModeDerive}).Derived(); id != worker1 {
		t.Errorf("derive mode gives %s", id)
	}
}

func TestChoose(t *testing.T) {
	type agent = nodeid.Agent
	ours, theirs := nodeid.Stored{ID: oldID, Name: "WORKER-1"}, nodeid.Stored{ID: oldID, Name: "golden"}
	for name, c := range map[string]struct {
		agent    agent
		stored   nodeid.Stored
		origin   nodeid.Origin
		replaces bool
	}{
		"client":                        {origin: "derived"},
		"server":                        {agent: agent{Server: true}, origin: "random"},
		"server that wants a stable ID": {agent: agent{Server: true, WantsStableID: true}, origin: "derived"},
		"derive mode":                   {agent: agent{Server: true, Mode: "derive"}, origin: "derived"},
		"random mode":                   {agent: agent{Mode: "random", WantsStableID: true}, origin: "random"},
		"off":                           {agent: agent{Mode: "off"}, origin: "consul"},
		"off, on a clone":               {agent: agent{Mode: "off", TakenID: oldID}, stored: theirs, origin: "file"},
		"localhost":                     {agent: agent{Name: "LocalHost.localdomain", Mode: "derive"}, origin: "random"},
		"configured":                    {agent: agent{ConfiguredID: oldID, TakenID: oldID}, stored: theirs, origin: "config"},
		"stored by Consul":              {agent: agent{Mode: "derive"}, stored: nodeid.Stored{ID: oldID}, origin: "file"},
		"stored by us":                  {stored: ours, origin: "file"},
		"raft state without a file":     {agent: agent{Server: true, HasRaftState: true}, origin: "consul"},
		"client under another name":     {stored: theirs, origin: "derived", replaces: true},
		"server under another name":     {agent: agent{Server: true}, stored: theirs, origin: "file"},
		"taken":                         {agent: agent{TakenID: oldID}, stored: ours, origin: "random", replaces: true},
		"derived one taken":             {agent: agent{TakenID: worker1, Mode: "derive"}, origin: "random"},
		"taken from a new server":       {agent: agent{Server: true, TakenID: oldID}, stored: ours, origin: "random", replaces: true},
		"taken from a voter":            {agent: agent{Server: true, HasRaftState: true, TakenID: oldID}, stored: ours, origin: "file"},
	} {
		if c.agent.Name == "" {
			c.agent.Name = "worker-1"
		}
		c.agent.Addr = here
		got := nodeid.Choose(c.agent, c.stored)
		idOfOrigin := map[nodeid.Origin]string{"derived": c.agent.Derived(), "file": oldID, "config": oldID, "consul": ""}
		want, fixed := idOfOrigin[c.origin]
		wrongID := fixed && got.ID != want
		if got.Origin != c.origin || (got.Replaces == oldID) != c.replaces || wrongID {
			t.Errorf("%s: got %+v", name, got)
		}
		if !fixed && got.ID == nodeid.Choose(c.agent, c.stored).ID {
			t.Errorf("%s: the ID is not random", name)
		}
	}
}

func writeFile(path string, data []byte) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600))
}

func settle(dir, name string, write func(string, []byte) error) (nodeid.Choice, error) {
	stored, err := nodeid.Load(dir)
	if err != nil {
		return nodeid.Choice{}, err
	}
	choice := nodeid.Choose(nodeid.Agent{Name: name, Mode: nodeid.ModeDerive}, stored)
	return choice, nodeid.Save(dir, choice, write)
}

func TestCloneIsHealedAfterAnyInterruption(t *testing.T) {
	for allowed := range 3 {
		dir := t.TempDir()
		golden, err := settle(dir, "golden", writeFile)
		if err != nil {
			t.Fatal(err)
		}
		_, err = settle(dir, "worker-1", func(path string, data []byte) error {
			allowed--
			if allowed < 0 {
				return errors.New("killed")
			}
			return writeFile(path, data)
		})
		if stored, _ := nodeid.Load(dir); err == nil || stored != (nodeid.Stored{ID: golden.ID, Name: "golden"}) {
			t.Fatalf("the old state is now %+v (%v)", stored, err)
		}
		if healed, err := settle(dir, "worker-1", writeFile); err != nil || healed.ID != worker1 {
			t.Errorf("got %+v, %v", healed, err)
		}
	}
}

// These bytes are on users' disks.
func TestFormat1Opens(t *testing.T) {
	dir := t.TempDir()
	record := filepath.Join(dir, "consul-init", "node-names.json")
	for text, want := range map[string]string{`{"format":1,"names":{"` + oldID + `":"web-1"}}`: "web-1", `{"format":1,"na`: ""} {
		if err := errors.Join(writeFile(nodeid.Path(dir), []byte(oldID)), writeFile(record, []byte(text))); err != nil {
			t.Fatal(err)
		}
		if got, err := nodeid.Load(dir); err != nil || got != (nodeid.Stored{ID: oldID, Name: want}) {
			t.Errorf("%s gives %+v, %v", text, got, err)
		}
	}
}

func ExampleChoose() {
	choice := nodeid.Choose(nodeid.Agent{Mode: nodeid.ModeDerive, Datacenter: "dc1", Name: "worker-1"}, nodeid.Stored{})
	fmt.Println(choice.ID, choice.Origin)
	// Output: 55c9f142-274f-51a2-9aa3-52b87cae2e2a derived
}
