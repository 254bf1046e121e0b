package agentconfig

import (
	"flag"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/secret"
)

const key = "q+3Jm/8ZpL0sVb6TnYc2Xw9Rk4HdGf7aUe1oIi5MNBQ="

func TestFlagsOfANewerConsulPass(t *testing.T) {
	c := Load(machine.Local(), strings.Fields("-future -server -later value -port -1 -new=x -node n"), nil)
	if len(c.ArgumentProblems) > 0 || !c.Server.V || c.NodeName.V != "n" {
		t.Errorf("got %+v", c)
	}
}

func TestSwallowedFlagIsStillRead(t *testing.T) {
	for _, line := range []string{"-retry-join -server", "-join -server", "--node --server", "-retry-join-wan -future -server"} {
		if c := Load(machine.Local(), strings.Fields(line), nil); len(c.ArgumentProblems) != 1 || !c.Server.V {
			t.Errorf("%s gives %v", line, c.ArgumentProblems)
		}
	}
}

func TestRedactArgs(t *testing.T) {
	for _, c := range [][2][]string{
		{{"-encrypt", key, "--encrypt=x", "-encrypt="}, {"-encrypt", secret.Redacted, "--encrypt=" + secret.Redacted, "-encrypt="}},
		{{"-retry-join", "-encrypt=" + key, "stray"}, {"-retry-join", "-encrypt=" + secret.Redacted, secret.Redacted}},
		{{"-retry-join=provider=aws secret=s", "-retry-join=a:1"}, {"-retry-join=" + secret.Redacted, "-retry-join=a:1"}},
		{{`-hcl=acl { tokens { agent = "s" } }`, "-hcl=ports { grpc = 1 }"}, {"-hcl=" + secret.Redacted, "-hcl=ports { grpc = 1 }"}},
		{{"-token", "s", "-node", key, "-encrypt " + key}, {"-token", secret.Redacted, "-node", secret.Redacted, secret.Redacted}},
		{{"-config-dir=/x -encrypt=" + key + " -server", "-node", "a -encrypt " + key}, {secret.Redacted, "-node", secret.Redacted}},
		{{"-encrypt" + key, "-" + key}, {secret.Redacted, secret.Redacted}},
	} {
		if got := RedactArgs(c[0]); !slices.Equal(got, c[1]) {
			t.Errorf("%q gives %q", c[0], got)
		}
	}
}

// The judge is Go's flag package, which Consul uses.
func FuzzParseFlags(f *testing.F) {
	for _, seed := range []string{"-server\n-node\nx\n--bind=::", "-retry-join\n-ui", "-ui=false\n--", "---x\n-\n-=", "-node\n--"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		args := strings.Split(text, "\n")
		var want []string
		judge := flag.NewFlagSet("agent", flag.ContinueOnError)
		judge.SetOutput(io.Discard)
		for _, name := range slices.Concat(boolFlags, valueFlags) {
			record := func(value string) error { want = append(want, name+"="+value); return nil }
			if slices.Contains(boolFlags, name) {
				judge.BoolFunc(name, "", record)
			} else {
				judge.Func(name, "", record)
			}
		}
		accepted := judge.Parse(args) == nil && judge.NArg() == 0

		flags, problems := ParseFlags(args)
		var got []string
		for _, f := range flags {
			got = append(got, f.Name+"="+f.Value)
		}
		// ParseFlags refuses on purpose two mistakes that the flag package accepts.
		firstCause := ""
		if len(problems) > 0 {
			firstCause = problems[0].Cause
		}
		stricter := strings.Contains(firstCause, "swallows") || strings.Contains(firstCause, "in one argument")
		agrees := len(problems) == 0 && slices.Equal(got, want)
		if accepted && !stricter && !agrees {
			t.Fatalf("%q gives %q and %v, want %q", args, got, problems, want)
		}
		for at := range len(args) + 1 {
			withKey := slices.Insert(slices.Clone(args), at, "-encrypt="+key)
			if shown := RedactArgs(withKey); len(shown) != len(withKey) || strings.Contains(shown[at], key[:20]) {
				t.Fatalf("%q is shown as %q", withKey, shown)
			}
		}
	})
}
