//go:build containers

package lint

import (
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/rig"
)

func TestAddComponent(t *testing.T) {
	add := func(overlay string) (string, error) {
		awk := rig.Command("awk", "-v", "path=new", "-f", "../../../../deploy/kubernetes/add-component.awk")
		awk.Stdin = strings.NewReader(overlay)
		out, err := awk.Output()
		return string(out), err
	}

	for overlay, want := range map[string]string{
		"resources: [base]":                "resources: [base]\ncomponents:\n  - new\n",
		"components: [a, b]\nimages: []\n": "components:\n  - a\n  - b\n  - new\nimages: []\n",
		"components: []\n":                 "components:\n  - new\n",
		"components:\n":                    "components:\n  - new\n",
		"components:\nimages: []\n":        "components:\n  - new\nimages: []\n",
		"components:\n# why\n- a\n":        "components:\n# why\n- new\n- a\n",
		"components:\n    - a\n":           "components:\n    - new\n    - a\n",
	} {
		got, err := add(overlay)
		if err != nil || got != want {
			t.Errorf("%q became %q (%v), want %q", overlay, got, err, want)
		}
	}
	if got, err := add("components: [a,\n  b]\n"); err == nil {
		t.Errorf("a list over two lines became %q, want a refusal", got)
	}
}
