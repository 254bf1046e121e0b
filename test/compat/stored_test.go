//go:build linux

package compat

import (
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/bootstrap"
	"github.com/consul-init/consul-init/nodeid"
	"github.com/consul-init/consul-init/test/rig"
)

var (
	record = flag.String("record", "", "name of the release whose hosts are to be written to testdata")
	tools  rig.Tools
)

var releasesWithoutServersFile = []string{"v1", "74cabb7"}

func TestMain(m *testing.M) {
	os.Exit(rig.Isolated(func(found rig.Tools) int {
		tools = found
		flag.Parse()
		if *record == "" {
			return m.Run()
		}
		if err := recordHosts(*record); err != nil {
			fmt.Println(err)
			return 1
		}
		return 0
	}))
}

func TestStoredClusterComesBack(t *testing.T) {
	for _, release := range releases(t) {
		t.Run(release, func(t *testing.T) {
			c := restored(t, release)
			must(t, c.start())

			pair, _, err := c.Agent(c.hosts["server"]).KV().Get(storedPair.Key, nil)
			must(t, err)
			if pair == nil || string(pair.Value) != string(storedPair.Value) {
				t.Errorf("the stored key is %v", pair)
			}
			for _, s := range setups {
				requireSameAgent(t, c, s, hostFixture(release, s.name))
			}
			if !slices.Contains(releasesWithoutServersFile, release) {
				requireStoredServersKept(t, c, release)
			}
		})
	}
}

// requireSameAgent compares a running agent with the files in old, from which it started.
func requireSameAgent(t *testing.T, c *cluster, s setup, old string) {
	t.Helper()
	h := c.hosts[s.name]
	id, err := c.Agent(h).NodeID()
	if err != nil || id != read(t, old, "data/node-id") {
		t.Errorf("%s runs as %q (%v)", s.name, id, err)
	}
	if strings.Contains(h.Logs(), "[WARN]  consul-init") {
		t.Errorf("%s drew a warning", s.name)
	}

	was := generated(t, old, s.out)
	is := generated(t, h.Dir, s.out)
	lostPeer := slices.Contains(was.RetryJoin, peer) && !slices.Contains(is.RetryJoin, peer)
	if was.Encrypt != is.Encrypt || lostPeer {
		t.Errorf("the config of %s was %+v, and is %+v", s.name, was, is)
	}
	requireNothingLost(t, old, h.Dir)
}

// requireStoredServersKept adds a server, so that each watch writes its servers.json anew.
// The stored file names a server that has left, which the new file can have only from the stored one.
func requireStoredServersKept(t *testing.T, c *cluster, release string) {
	t.Helper()
	_, err := c.addWatchedServer("added")
	must(t, err)

	for name, h := range c.hosts {
		was := storedServers(t, hostFixture(release, name))
		if len(was) != 2 || was[0].Derived == was[1].Derived {
			t.Errorf("%s had stored %+v; want the live server, and the retired one with a derived ID", name, was)
		}
		is := storedServers(t, h.Dir)
		for _, server := range was {
			if !slices.Contains(is, server) {
				t.Errorf("%s had stored %+v, and has %+v", name, server, is)
			}
		}
	}
}

// storedServer is an entry of servers.json. It is not the product's type, so that a change to that type shows.
type storedServer struct {
	ID      string `json:"id"`
	Address string `json:"address"`
	Derived bool   `json:"derived"`
}

func storedServers(t *testing.T, dir string) []storedServer {
	t.Helper()
	var file struct {
		Servers []storedServer `json:"servers"`
	}
	must(t, json.Unmarshal([]byte(read(t, dir, serversFile)), &file))
	return file.Servers
}

// Peers are not asked, so only the name that the release stored with the ID can show that the disk is a copy.
func TestStoredNameStillExposesAClone(t *testing.T) {
	for _, release := range releases(t) {
		h := restored(t, release).hosts["client"]
		old := read(t, hostFixture(release, "client"), "data/node-id")

		must(t, finish(h, tools.ConsulInit, "prepare", "--skip=peers", "--node-id-mode=derive",
			"--", "-data-dir=data", "-node=copy"))

		id := read(t, h.Dir, "data/node-id")
		if id != nodeid.Derive("dc1", "", "copy") || read(t, h.Dir, nodeid.BackupPath("data", old)) != old {
			t.Errorf("%s: the copy has the ID %s, and the original %s", release, id, old)
		}
	}
}

// The first release left no record of the configs that it wrote.
func TestStoredConfigsFollowNewFlags(t *testing.T) {
	for _, release := range releases(t) {
		c := restored(t, release)
		for _, s := range setups {
			h := c.hosts[s.name]
			s.flags = append([]string{"--skip=peers", "--peer=renamed"}, s.flags...)
			args := append([]string{"-config-file=" + s.out, "-data-dir=data"}, s.args...)
			must(t, finish(h, s.command("prepare", args)...))

			config := generated(t, h.Dir, s.out)
			if !slices.Contains(config.RetryJoin, "renamed") {
				t.Errorf("%s: the config of %s was not rewritten: %+v", release, s.name, config)
			}
		}
	}
}

// restored gives each host its stored files, and the address that it had.
func restored(t *testing.T, release string) *cluster {
	t.Helper()
	c, err := newCluster(t.TempDir())
	must(t, err)
	t.Cleanup(func() {
		for _, h := range c.Hosts {
			if t.Failed() {
				t.Log(h.Logs())
			}
		}
		c.Close()
	})
	for name, h := range c.hosts {
		must(t, os.CopyFS(h.Dir, os.DirFS(hostFixture(release, name))))
	}
	return c
}

// requireNothingLost wants every stored file to exist still, and the IDs and the keyring to be unchanged.
func requireNothingLost(t *testing.T, old, now string) {
	t.Helper()
	must(t, fs.WalkDir(os.DirFS(old), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		changed := read(t, now, name) != read(t, old, name)
		frozen := strings.HasPrefix(entry.Name(), "node-id") || entry.Name() == "local.keyring"
		if changed && frozen {
			t.Errorf("%s has changed", filepath.Join(now, name))
		}
		return nil
	}))
}

func generated(t *testing.T, dir, name string) bootstrap.Config {
	t.Helper()
	var config bootstrap.Config
	must(t, json.Unmarshal([]byte(read(t, dir, name)), &config))
	return config
}

func read(t *testing.T, dir, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	return string(data)
}

func releases(t *testing.T) []string {
	t.Helper()
	entries, err := os.ReadDir("testdata")
	must(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
