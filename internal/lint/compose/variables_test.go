package compose

import (
	"strings"
	"testing"

	"github.com/consul-init/consul-init/internal/lint/workload"
)

var environment = map[string]string{"SET": "v", "EMPTY": ""}

func outer(name string) (workload.Text, bool) {
	value, set := environment[name]
	return workload.Text{Value: value}, set
}

var dotenvs = map[string]string{
	`V=$SET.${SET}x $$SET $ $1 $(SET)`:          "v.vx $SET $ $1 $(SET)",
	`V=${EMPTY:-a}${EMPTY-b}${NO-c}${SET:-d}`:   "acv",
	`V=${EMPTY:+a}${EMPTY+b}${NO+c}${SET:+d}`:   "bd",
	`V=${NO:-${NO:-{"a": "$SET"}}}`:             `{"a": "v"}`,
	`V=${NO:?say why}$NO`:                       "⟦NO⟧⟦NO⟧",
	"\ufeffA=1\r\nexport V = a#b $A # note\r\n": "a#b 1",
	"V='$SET\n\\'' # note":                      "$SET\n'",
	`V="a\n\"\$SET $SET"`:                       "a\n\"$SET v",
}

func TestDotenvAndInterpolation(t *testing.T) {
	for text, want := range dotenvs {
		if got := parseDotenv(workload.Text{Value: text}, outer)["V"].Value; got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzDotenv(f *testing.F) {
	for text := range dotenvs {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for name, value := range parseDotenv(workload.Text{Value: text}, outer) {
			if value.At.Line > strings.Count(text, "\n") {
				t.Errorf("%q is on line %d, past the end", name, value.At.Line)
			}
		}
	})
}
