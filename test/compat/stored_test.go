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
		c := restored(t, release)
		must(t, c.start())
		if pair, _, err := c.Agent(c.hosts["server"]).KV().Get(storedPair.Key, nil); err != nil || pair == nil || string(pair.Value) != string(storedPair.Value) {
			t.Errorf("%s: the stored key is %v (%v)", release, pair, err)
		}
		for _, a := range agents {
			h, old := c.hosts[a.name], hostFixture(release, a.name)
			if id, err := c.Agent(h).NodeID(); err != nil || id != read(t, old, "data/node-id") {
				t.Errorf("%s: %s runs as %q (%v)", release, a.name, id, err)
			}
			if strings.Contains(h.Logs(), "[WARN]  consul-init") {
				t.Errorf("%s: %s drew a warning", release, a.name)
			}
			if was, is := generated(t, old, a.out), generated(t, h.Dir, a.out); was.Encrypt != is.Encrypt || slices.Contains(was.RetryJoin, peer) && !slices.Contains(is.RetryJoin, peer) {
				t.Errorf("%s: the config of %s was %+v, and is %+v", release, a.name, was, is)
			}
			requireNothingLost(t, old, h.Dir)
		}
	}
}

// The release recorded for whom it wrote the ID, which is the only proof here.
func TestStoredNameStillExposesAClone(t *testing.T) {
	for _, release := range releases(t) {
		c := restored(t, release)
		h, old := c.hosts["client"], read(t, hostFixture(release, "client"), "data/node-id")
		must(t, finish(h, tools.ConsulInit, "prepare", "--skip=peers", "--node-id-mode=derive", "--", "-data-dir=data", "-node=copy"))
		if id := read(t, h.Dir, "data/node-id"); id != nodeid.Derive("dc1", "", "copy") || read(t, h.Dir, nodeid.BackupPath("data", old)) != old {
			t.Errorf("%s: the copy has the ID %s, and the original %s", release, id, old)
		}
	}
}

// The first release left no record of the configs that it wrote.
func TestStoredConfigsFollowNewFlags(t *testing.T) {
	for _, release := range releases(t) {
		c := restored(t, release)
		for _, a := range agents {
			h := c.hosts[a.name]
			must(t, finish(h, slices.Concat([]string{tools.ConsulInit, "prepare", "--skip=peers", "--peer=renamed"}, a.flags,
				[]string{"--", "-config-file=" + a.out, "-data-dir=data"}, a.args)...))
			if config := generated(t, h.Dir, a.out); !slices.Contains(config.RetryJoin, "renamed") {
				t.Errorf("%s: the config of %s was not rewritten: %+v", release, a.name, config)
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

func requireNothingLost(t *testing.T, old, now string) {
	t.Helper()
	must(t, fs.WalkDir(os.DirFS(old), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if frozen := strings.HasPrefix(entry.Name(), "node-id") || entry.Name() == "local.keyring"; read(t, now, name) != read(t, old, name) && frozen {
			t.Errorf("%s has changed", filepath.Join(now, name))
		}
		return nil
	}))
}

func generated(t *testing.T, dir, name string) (config bootstrap.Config) {
	t.Helper()
	must(t, json.Unmarshal([]byte(read(t, dir, name)), &config))
	return config
}

func read(t *testing.T, dir, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	return string(data)
}

func releases(t *testing.T) (names []string) {
	t.Helper()
	entries, err := os.ReadDir("testdata")
	must(t, err)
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
