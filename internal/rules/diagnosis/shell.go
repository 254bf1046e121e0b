package diagnosis

import (
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

const (
	dataDirBlank = "DATA_DIR"
	httpBlank    = "AGENT_HTTP"
)

var meaningOfBlank = map[string]string{
	dataDirBlank: "the agent's data directory",
	httpBlank:    "the URL of its own HTTP API, such as http://127.0.0.1:8500 (HTTPS needs Consul's TLS variables too)",
}

// blank makes the shell refuse a command in which it was not filled in.
func blank(name string) string { return `"${` + name + `:?}"` }

// shell writes the words of a command for one agent's host. It has no settings but for the local agent.
type shell struct {
	Local
	now time.Time
}

type command func(shell) string

func (v view) shellBeside(a ObservedAgent) shell {
	if v.isSelf(a) {
		return shell{Local: v.Local, now: v.Now}
	}
	return v.shellElsewhere()
}

func (v view) shellElsewhere() shell { return shell{Local: Local{Program: "consul-init"}, now: v.Now} }

func (sh shell) write(commands []command) []string {
	var lines []string
	for _, write := range commands {
		lines = append(lines, write(sh))
	}
	return lines
}

// blanksIn returns the names of the blanks that the lines have.
func blanksIn(lines []string) []string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(meaningOfBlank)) {
		if strings.Contains(strings.Join(lines, " "), blank(name)) {
			names = append(names, name)
		}
	}
	return names
}

// path returns a place in the data directory.
func (sh shell) path(name string) string {
	if sh.DataDir == "" {
		return blank(dataDirBlank) + "/" + name
	}
	return finding.ShellWords(path.Join(sh.DataDir, name))
}

// stamp keeps earlier copies from being in the way.
func (sh shell) stamp() string { return sh.now.UTC().Format("20060102-150405") }

// reaching always names the agent's address, since the operator's own variables may lead to another.
func (sh shell) reaching(words ...string) string {
	env := "CONSUL_HTTP_ADDR=" + blank(httpBlank)
	if len(sh.ClientEnv) > 0 {
		env = finding.ShellWords(sh.ClientEnv...)
	}
	return "env " + env + " " + finding.ShellWords(words...)
}

func consul(args ...string) command {
	return func(sh shell) string { return sh.reaching(append([]string{"consul"}, args...)...) }
}

func consulInit(args ...string) command {
	return func(sh shell) string { return sh.reaching(append([]string{sh.Program}, args...)...) }
}

func copyRaft(sh shell) string {
	return "cp -Rp " + sh.path("raft") + " " + sh.path("raft-"+sh.stamp())
}

func moveRaft(sh shell) string {
	return "mv " + sh.path("raft") + " " + sh.path("raft-dropped-"+sh.stamp())
}

func (sh shell) snapshotFile(name string) string { return sh.path(name + "-" + sh.stamp() + ".snap") }

func restoreSnapshot(name string) command {
	return func(sh shell) string { return consul("snapshot", "restore")(sh) + " " + sh.snapshotFile(name) }
}

func saveSnapshot(name string, flags ...string) command {
	return func(sh shell) string {
		save := consul(append([]string{"snapshot", "save"}, flags...)...)
		return save(sh) + " " + sh.snapshotFile(name)
	}
}

func moveKeyrings(sh shell) string {
	return "find " + sh.path("serf") + " -name '*.keyring' -exec mv {} {}-" + sh.stamp() + " ';'"
}
