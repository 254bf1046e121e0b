package watch

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/internal/rules/samecluster"
)

const format1 = `{"format":1,"servers":[{"id":"a","address":"10.0.0.1:8300","derived":true},{"id":"b","address":"[fd00::2]:8300"}]}`

var serversOfFormat1 = []samecluster.Server{
	{ID: "a", Addr: netip.MustParseAddrPort("10.0.0.1:8300"), Derived: true},
	{ID: "b", Addr: netip.MustParseAddrPort("[fd00::2]:8300")},
}

func dataDirWith(t *testing.T, content string) (dataDir, file string) {
	t.Helper()
	dataDir = t.TempDir()
	file = filepath.Join(dataDir, "consul-init", "servers.json")
	must(t, os.Mkdir(filepath.Dir(file), 0o700))
	must(t, os.WriteFile(file, []byte(content), 0o600))
	return dataDir, file
}

func TestAFormat1FileIsReadWhole(t *testing.T) {
	dataDir, _ := dataDirWith(t, format1)
	var m memory
	must(t, m.update(dataDir, nil))
	if !slices.Equal(m.servers, serversOfFormat1) {
		t.Errorf("read %v", m.servers)
	}
}

func TestADamagedFileIsReplacedByOneOfFormat1(t *testing.T) {
	dataDir, file := dataDirWith(t, format1[:40])
	must(t, new(memory).update(dataDir, serversOfFormat1))
	written, err := os.ReadFile(file)
	must(t, err)
	if string(written) != format1 {
		t.Errorf("wrote %s", written)
	}
}

func TestNothingIsWrittenIfNothingIsNew(t *testing.T) {
	dataDir, file := dataDirWith(t, format1+"\n")
	must(t, new(memory).update(dataDir, serversOfFormat1[1:]))
	content, err := os.ReadFile(file)
	must(t, err)
	if string(content) != format1+"\n" {
		t.Errorf("wrote %s", content)
	}
}

func TestWithNoDataDirectoryServersAreKeptInMemory(t *testing.T) {
	t.Chdir(t.TempDir())
	var m memory
	must(t, m.update("", serversOfFormat1))
	files, err := os.ReadDir(".")
	must(t, err)
	if len(files) > 0 || !slices.Equal(m.servers, serversOfFormat1) {
		t.Errorf("it wrote %v, and remembers %v", files, m.servers)
	}
}

func TestMerge(t *testing.T) {
	// Each word is a server: a letter for its ID, and a digit for its address.
	parse := func(words string) (servers []samecluster.Server) {
		for word := range strings.FieldsSeq(words) {
			servers = append(servers, samecluster.Server{ID: word[:1], Addr: netip.MustParseAddrPort("10.0.0." + word[1:] + ":8300")})
		}
		return servers
	}
	for _, c := range []struct{ name, remembered, listed, want string }{
		{"a server is replaced", "a1 b2", "b2 c3", "b2 c3 a1"},
		{"a server moves", "a1 b2", "a7", "a7 b2"},
		{"another cluster at the same addresses", "a1 b2", "c1 d2", "c1 d2"},
	} {
		if got := merge(parse(c.remembered), parse(c.listed)); !slices.Equal(got, parse(c.want)) {
			t.Errorf("%s: got %v, want %s", c.name, got, c.want)
		}
	}
}

func TestTheOldestServersAreForgotten(t *testing.T) {
	var remembered []samecluster.Server
	for i := range 40 {
		remembered = merge(remembered, []samecluster.Server{{ID: "stays"}, {ID: fmt.Sprint(i)}})
	}
	if len(remembered) != 32 || remembered[31].ID != "9" {
		t.Errorf("it remembers %v", remembered)
	}
}
