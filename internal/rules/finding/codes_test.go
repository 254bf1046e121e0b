package finding

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// declaredCodes returns every constant of the type Code in this package.
func declaredCodes(t *testing.T) (codes []string) {
	t.Helper()
	paths, _ := filepath.Glob("*.go")
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if spec, is := node.(*ast.ValueSpec); is && len(spec.Values) == 1 {
				kind, _ := spec.Type.(*ast.Ident)
				if text, is := spec.Values[0].(*ast.BasicLit); is && kind.String() == "Code" {
					codes = append(codes, strings.Trim(text.Value, `"`))
				}
			}
		}
	}
	return codes
}

func TestDocsListEveryCodeOnce(t *testing.T) {
	var tables string
	for _, name := range []string{"checks.md", "lint.md"} {
		page, err := os.ReadFile("../../../docs/" + name)
		if err != nil {
			t.Fatal(err)
		}
		_, codes, _ := strings.Cut(string(page), "\n## Codes\n")
		tables += codes
	}
	undocumented := declaredCodes(t)
	if !slices.Contains(undocumented, string(BadArgument)) {
		t.Fatalf("the codes were not found: %v", undocumented)
	}
	for _, row := range regexp.MustCompile("(?m)^\\| `([^`]+)` \\|").FindAllStringSubmatch(tables, -1) {
		if i := slices.Index(undocumented, row[1]); i >= 0 {
			undocumented = slices.Delete(undocumented, i, i+1)
		} else {
			t.Errorf("the docs list %s twice, or it is no code", row[1])
		}
	}
	if len(undocumented) > 0 {
		t.Errorf("the docs lack a row for %v", undocumented)
	}
}
