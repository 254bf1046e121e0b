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
func declaredCodes(t *testing.T) []string {
	t.Helper()
	var codes []string
	paths, _ := filepath.Glob("*.go")
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			spec, ok := node.(*ast.ValueSpec)
			if !ok || len(spec.Values) != 1 {
				continue
			}
			typeName, _ := spec.Type.(*ast.Ident)
			literal, ok := spec.Values[0].(*ast.BasicLit)
			if ok && typeName.String() == "Code" {
				codes = append(codes, strings.Trim(literal.Value, `"`))
			}
		}
	}
	return codes
}

// documentedCodes returns the first cell of each row in the manual's tables of codes.
func documentedCodes(t *testing.T) []string {
	t.Helper()
	var tables string
	for _, name := range []string{"checks.md", "lint.md"} {
		page, err := os.ReadFile("../../../docs/" + name)
		if err != nil {
			t.Fatal(err)
		}
		_, codes, _ := strings.Cut(string(page), "\n## Codes\n")
		tables += codes
	}

	var codes []string
	firstCell := regexp.MustCompile("(?m)^\\| `([^`]+)` \\|")
	for _, match := range firstCell.FindAllStringSubmatch(tables, -1) {
		codes = append(codes, match[1])
	}
	return codes
}

func TestDocsListEveryCodeOnce(t *testing.T) {
	undocumented := declaredCodes(t)
	if !slices.Contains(undocumented, string(BadArgument)) {
		t.Fatalf("the codes were not found: %v", undocumented)
	}

	for _, code := range documentedCodes(t) {
		i := slices.Index(undocumented, code)
		if i < 0 {
			t.Errorf("the docs list %s twice, or it is no code", code)
			continue
		}
		undocumented = slices.Delete(undocumented, i, i+1)
	}
	if len(undocumented) > 0 {
		t.Errorf("the docs lack a row for %v", undocumented)
	}
}
