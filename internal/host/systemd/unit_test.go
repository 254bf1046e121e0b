package systemd

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/internal/host/machine"
)

const packaged = "/usr/lib/systemd/system/consul.service"

func TestCommandIsExpandedAsSystemdDoes(t *testing.T) {
	for lines, want := range map[string][]string{
		"ExecStart=/c a \\\n# why\n  b":                                 {"/c", "a", "b"},
		`ExecStart=/c -bind='{{ "x" }}' "a \"b\"" c\sd\x41\. ""`:        {"/c", `-bind={{ "x" }}`, `a "b"`, `c dA\.`, ""},
		"Environment=\"A=1 '2 3'\" B=x\nExecStart=/c $A ${A} $B -n=$B":  {"/c", "1", "2 3", "1 '2 3'", "x", "-n=$B"},
		"ExecStart=/c $UNSET ${UNSET} $$A":                              {"/c", "", "$A"},
		"Environment=A=1\nEnvironment=\nExecStart=-@/c name -n=${A}":    {"/c", "-n="},
		"Environment=A=1\nExecStart=:/c $A":                             {"/c", "$A"},
		"StateDirectory=c\nExecStart=/c ${STATE_DIRECTORY} %N 5%% %H":   {"/c", "/var/lib/c", "consul", "5%", machine.Placeholder("%H")},
		"EnvironmentFile=/env\nEnvironment=A=1\nExecStart=/c $A":        {"/c", "file"},
		"EnvironmentFile=-/absent\nEnvironmentFile=/e*\nExecStart=c $A": {"c", "file"},
		"EnvironmentFile=/hidden\nExecStart=/c $A":                      {"/c", machine.Placeholder("A")},
	} {
		text := "[Service]\n" + lines + "\n"
		for _, text := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
			files := new(machine.Memory).Add(packaged, text).Add("/env", "A=file").AddUnknown("/hidden", &machine.Unknown{})
			if u, err := ReadUnit(files, packaged); err != nil || !slices.Equal(u.Command, want) {
				t.Errorf("%q: want %q, got %q (%v)", text, want, u.Command, err)
			}
		}
	}
}

func TestWhatSystemdAcceptsIsRead(t *testing.T) {
	long := strings.Repeat("x", 5000)
	for name, c := range map[string]struct{ lines, want string }{
		"a long line":              {lines: "ExecStart=/c " + long, want: "/c " + long},
		"CR ends a line":           {lines: "User=consul\rExecStart=/c \\\ra\r", want: "/c a"},
		"a stray line":             {lines: "stray\nExecStart=/c a\n  -server\nUser=consul", want: "/c a"},
		"spaces around the sign":   {lines: "  ExecStart = /c a", want: "/c a"},
		"a backslash at the end":   {lines: `ExecStart=/c a \`, want: "/c a"},
		"an escaped one ends none": {lines: `ExecStart=/c a\\` + "\nUser=consul", want: `/c a\`},
	} {
		u, err := ReadUnit(new(machine.Memory).Add(packaged, "[Service]\n"+c.lines), packaged)
		if got := strings.Join(u.Command, " "); err != nil || got != c.want {
			t.Errorf("%s: got %.40q (%v)", name, got, err)
		}
	}
}

func TestDropInsApplyByNameAndStrength(t *testing.T) {
	const override = "/etc/systemd/system/consul.service.d/20-run.conf"
	u, err := FindUnit(new(machine.Memory).
		Add(packaged, "[Unit]\nUser=no\n[Service]\nUser=root\nGroup=consul\nType=notify\nExecStart=/old\n").
		Add(packaged+".d/20-run.conf", "[Service]\nGroup=masked\n").
		Add(packaged+".d/30-user.conf", "[Service]\nUser=consul\n").
		Add(override, "[Service]\nUser=early\nWorkingDirectory=-/opt\nExecStart=\nExecStart=/new\n"), "consul")
	got := []string{strings.Join(u.Command, " "), u.CommandFile, u.User, u.Group, u.WorkingDirectory, u.Type}
	if want := []string{"/new", override, "consul", "consul", "/opt", "notify"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("want %q, got %q (%v)", want, got, err)
	}
}

func TestAnInstanceUsesItsTemplate(t *testing.T) {
	u, err := FindUnit(new(machine.Memory).Add("/etc/systemd/system/consul@.service", "[Service]\nExecStart=/c %i\n"), "consul@dc2")
	if err != nil || !slices.Equal(u.Command, []string{"/c", "dc2"}) {
		t.Errorf("got %q (%v)", u.Command, err)
	}
}

func TestAFaultNamesItsFileAndNoSecret(t *testing.T) {
	for lines, want := range map[string]string{
		"User=consul":                           "no ExecStart",
		"ExecStart=/a\nExecStart=/b":            "empty ExecStart=",
		"ExecStart=/a 'hunter2":                 "quote",
		"ExecStart=/a\n[Install] hunter2":       "neither",
		"ExecStart=/a\nEnvironmentFile=/absent": "absent",
	} {
		_, err := ReadUnit(new(machine.Memory).Add(packaged, "[Service]\n"+lines+"\n"), packaged)
		if err == nil {
			t.Errorf("%q: got no error", lines)
			continue
		}
		message := err.Error()
		if !strings.Contains(message, want) || !strings.Contains(message, packaged) || strings.Contains(message, "hunter2") {
			t.Errorf("%q: got %v", lines, err)
		}
	}
}

func TestEnvironmentFile(t *testing.T) {
	got := parseEnvironmentFile("# A=0\n A = a \"b\" # c \nexport B=1\nC='x\nD=y' \"\\$\\n\"\nE=1\\\n2\nF=$A\nG=\n")
	if want := map[string]string{"A": `a "b" # c`, "C": "x\nD=y$\\n", "E": "12", "F": "$A", "G": ""}; !maps.Equal(got, want) {
		t.Errorf("want %q, got %q", want, got)
	}
}

func FuzzReadUnit(f *testing.F) {
	f.Add("[Service]\nEnvironmentFile=/env\nExecStart=@/c c $A \"${B}\\x41\" %i \\\n d\n", "A='1 2'\nB=\"\\\"\"\n")
	f.Fuzz(func(t *testing.T, text, env string) {
		if u, err := ReadUnit(new(machine.Memory).Add(packaged, text).Add("/env", env), packaged); err == nil && len(u.Command) == 0 {
			t.Error("neither a command nor an error")
		}
	})
}
