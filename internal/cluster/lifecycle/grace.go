package lifecycle

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/consul-init/consul-init/internal/gather/running"
	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/host/safefile"
)

// With --voter the state file holds a mark that says who was ready. The file outlives
// the agent, and a restarted server must not inherit the grace of its last run.
const (
	markPrefix = "consul-init probe: "
	clientMark = markPrefix + "client"
)

// graceFile remembers, in its modification time, when the agent was last ready.
type graceFile struct {
	path  string
	grace time.Duration
	voter bool
}

// newGraceFile defaults to a file for each user and each address of an API.
func newGraceFile(p Probe, address string) graceFile {
	if p.StateFile == "" {
		sum := sha256.Sum256([]byte(address))
		p.StateFile = filepath.Join(os.TempDir(), fmt.Sprintf("consul-init-probe-%d-%x", os.Getuid(), sum[:4]))
	}
	return graceFile{path: p.StateFile, grace: p.Grace, voter: p.Voter}
}

// covers reports whether the agent was ready within the grace period.
func (g graceFile) covers() bool {
	info, err := os.Stat(g.path)
	if err != nil {
		return false
	}
	// A time in the future, after the clock was set back, forgives nothing.
	age := time.Since(info.ModTime())
	if age < 0 || age >= g.grace {
		return false
	}
	if !g.voter {
		return true
	}

	mark, _ := g.mark()
	if mark == "" {
		return false
	}
	return mark == clientMark || mark == voterMark()
}

// record notes that the agent is ready.
func (g graceFile) record(server bool) error {
	if g.grace == 0 {
		return nil
	}
	mark := clientMark
	if server {
		mark = voterMark()
	}
	if mark == "" {
		return errors.New("the server's process is not visible from here, so a restart would go unnoticed. " +
			"Run the probe in the agent's container")
	}

	err := g.touch()
	if err == nil && g.voter {
		err = g.setMark(mark)
	}
	if err != nil {
		return fmt.Errorf("%w. Give --state-file a writable path of its own", err)
	}
	return nil
}

// revoke ends the grace of a probe with --voter.
func (g graceFile) revoke() {
	if mark, err := g.mark(); err == nil && mark != "" {
		_ = g.setMark("") // the probe fails either way
	}
}

// voterMark names the present run of the agent. It is empty if none is visible.
func voterMark() string {
	var lives []string
	for _, agent := range running.Processes() {
		lives = append(lives, process.RunID(agent.PID))
	}
	if len(lives) == 0 {
		return ""
	}
	return markPrefix + "voter " + strings.Join(lives, " ")
}

// mark fails for a file that some other program has written.
func (g graceFile) mark() (string, error) {
	data, err := safefile.Read(g.path, 64<<10)
	if err == nil && len(data) > 0 && !strings.HasPrefix(string(data), markPrefix) {
		return "", fmt.Errorf("%s holds something else", g.path)
	}
	return string(data), err
}

// touch never opens a file that exists, which in a shared /tmp may be anyone's.
func (g graceFile) touch() error {
	f, err := os.OpenFile(g.path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err == nil {
		f.Close()
	} else if !os.IsExist(err) {
		return err
	}
	return os.Chtimes(g.path, time.Now(), time.Now())
}

// setMark replaces the file instead of writing into it, for the same reason as touch.
func (g graceFile) setMark(mark string) error {
	if old, err := g.mark(); err != nil || old == mark {
		return err
	}
	if info, err := os.Lstat(g.path); err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", g.path)
	}
	return replaceFile(g.path, mark)
}

// replaceFile does not sync, since a probe has no time to wait for a busy disk.
func replaceFile(path, text string) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".consul-init-probe")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.WriteString(text)
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
