package compat

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

const module = "github.com/consul-init/consul-init/"

var libraries = []string{"bootstrap", "dnswait", "keyring", "nodeid"}

func TestExportedAPIStillCompiles(t *testing.T) {
	for _, release := range releases(t) {
		for _, change := range breaks(t, declarations(t, release)) {
			t.Errorf("since %s: %s", release, change)
		}
	}
}

// Each row claims that the release had something that today's code lacks.
func TestTheGuardNoticesABreak(t *testing.T) {
	for _, row := range []struct{ library, old, claimed, want string }{
		{"nodeid", "func Derive(", "func Invent(", "nodeid: Invent: removed"},
		{"nodeid", "func Path(dataDir string) string", "func Path(dataDir string) []byte", "nodeid: Path: changed"},
		{"nodeid", `= "auto"`, `= "automatic"`, "nodeid: ModeAuto: value changed"},
		{"bootstrap", "func (Report) Err()", "func (Report) Failure()", "Failure: removed"},
		{"bootstrap", "type Options struct {", "type Options struct {\nRetired bool", "bootstrap: Options.Retired: removed"},
	} {
		sources := declarations(t, "v1")
		sources[row.library] = strings.Replace(sources[row.library], row.old, row.claimed, 1)
		if found := strings.Join(breaks(t, sources), "\n"); !strings.Contains(found, row.want) {
			t.Errorf("with %q the guard finds %q, want %q", row.claimed, found, row.want)
		}
	}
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

func declarations(t *testing.T, release string) map[string]string {
	t.Helper()
	sources := map[string]string{}
	for _, library := range libraries {
		source, err := os.ReadFile(filepath.Join("testdata", release, "api", library+".txt"))
		must(t, err)
		sources[library] = string(source)
	}
	return sources
}

// breaks lists what apidiff finds incompatible between sources and today's code.
func breaks(t *testing.T, sources map[string]string) (found []string) {
	t.Helper()
	current, err := today()
	must(t, err)
	for _, library := range libraries {
		old, err := released{sources, current}.Import(module + library)
		must(t, err)
		for _, change := range apidiff.Changes(old, current[module+library]).Changes {
			if !change.Compatible {
				found = append(found, library+": "+change.Message)
			}
		}
	}
	return found
}

// today has the libraries, and the packages that their declarations name, by path.
var today = sync.OnceValues(func() (map[string]*types.Package, error) {
	config := &packages.Config{Mode: packages.NeedName | packages.NeedTypes, Dir: "../.."}
	patterns := []string{"context", "time", "net/netip", "github.com/hashicorp/go-hclog"}
	for _, library := range libraries {
		patterns = append(patterns, module+library)
	}
	loaded, err := packages.Load(config, patterns...)
	byPath := map[string]*types.Package{}
	for _, p := range loaded {
		if len(p.Errors) > 0 {
			return nil, p.Errors[0]
		}
		byPath[p.PkgPath] = p.Types
	}
	return byPath, err
})

// released imports the project's packages from a release's declarations, and
// other people's as they are today.
type released struct {
	sources map[string]string
	others  map[string]*types.Package
}

func (r released) Import(path string) (*types.Package, error) {
	library, ours := strings.CutPrefix(path, module)
	if !ours {
		if r.others[path] == nil {
			return nil, fmt.Errorf("add %s to today's patterns", path)
		}
		return r.others[path], nil
	}
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, library+".txt", r.sources[library], 0)
	if err != nil {
		return nil, err
	}
	return (&types.Config{Importer: r, IgnoreFuncBodies: true}).Check(path, positions, []*ast.File{file}, nil)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
