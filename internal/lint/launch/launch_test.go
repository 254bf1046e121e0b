package launch

import (
	"slices"
	"testing"

	"github.com/consul-init/consul-init/internal/lint/workload"
)

func inShell(script string) Result {
	at := workload.Place{File: "f", Line: 1}
	return Container(&workload.Container{
		Image: workload.Text{Value: "consul"}, Entrypoint: workload.TextsAt(at, "sh", "-c", script),
		Env: workload.Env{Vars: map[string]workload.Text{"IP": workload.Unknown("ip", at), "TWO": {Value: "-a -b"}}},
	})
}

var scripts = map[string][]string{
	`consul agent $TWO "$TWO" '$TWO' $NONE "$NONE"`:               {"-a", "-b", "-a -b", "$TWO", ""},
	`exec docker-entrypoint.sh agent -ui`:                         {"-data-dir=/consul/data", "-config-dir=/consul/config", "-ui"},
	`consul-init wait -- consul agent -x=$IP -y=$(date)`:          {"-x=⟦ip⟧", "-y=⟦command⟧"},
	`consul agent -n=${#IP} -m=$((1 + 2))`:                        {"-n=⟦expression⟧", "-m=3"},
	`A=1; [ -f x ] && A=2; B=1; false && B=2; consul agent $A $B`: {"⟦A⟧", "1"},
	`: ${A:=-a}; set -- $A -b; shift; eval consul agent "$@" $A`:  {"-b", "-a"},
	`A=1; [ -z "$IP" ] && { A=2; exit 1; }; consul agent $A`:      {"1"},
	"echo -x >/consul/config/f; consul agent `cat /etc/f`":        {"⟦command⟧"},
}

func TestScripts(t *testing.T) {
	for script, want := range scripts {
		agents := inShell(script).Agents
		if len(agents) != 1 {
			t.Errorf("%s: %d agents", script, len(agents))
		} else if got := workload.Values(agents[0].Args); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}

func FuzzScript(f *testing.F) {
	for script := range scripts {
		f.Add(script)
	}
	f.Add("cat <<E >/consul/f\n$IP\nE\ncp /consul/f /consul/g; sed -i s/a/b/g /consul/g; for i in a b; do f() { . /consul/g; }; f; done")
	f.Fuzz(func(t *testing.T, script string) {
		for _, agent := range inShell(script).Agents {
			for _, arg := range agent.Args {
				if arg.At.File == "" || len(arg.Value) > workload.MaxValue {
					t.Errorf("an argument has no place, or no bound: %.100q", arg.Value)
				}
			}
		}
	})
}
