package agent

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/safefile"
	"github.com/consul-init/consul-init/internal/host/secret"
)

// Generated is the generated config. Unknown keys are fatal to Consul, so it
// has only keys that every version knows.
type Generated struct {
	Encrypt       secret.Text `json:"encrypt"`
	RetryJoin     []string    `json:"retry_join,omitempty"`
	RetryInterval string      `json:"retry_interval,omitempty"`
}

// Bytes returns the file's content, which is the same in every release.
func (g Generated) Bytes() []byte {
	revealed := struct {
		Encrypt string `json:"encrypt,omitempty"`
		Generated
	}{g.Encrypt.Reveal(), g}
	data, _ := json.MarshalIndent(revealed, "", "  ") // strings always marshal
	return append(data, '\n')
}

// Output is the place of the generated config, and what is there now.
type Output struct {
	// Path is empty when there is neither --out nor a data directory.
	Path      string
	IsDefault bool
	// AlreadyPassed is set when the user's own arguments name it, as they do
	// when an initContainer and the agent share one list.
	AlreadyPassed bool
	// Unwritable foresees a failure to write, which need not wait for the gate.
	Unwritable error
	// Old is nil if there is no file.
	Old *OldOutput
}

// OldOutput is a file at the generated config's path.
type OldOutput struct {
	Data []byte
	// Settings is not known if the file cannot be read, or holds a key that we never write.
	Settings Fact[Generated]
	// Recorded means that the record beside it says that we wrote it.
	Recorded bool
}

// ErrForeignSettings is why OldOutput.Settings is not known of a user's own config.
var ErrForeignSettings = errors.New("it holds settings that consul-init never writes")

// Record lies beside a generated config that is not at the default path, and
// says which contents are ours. It lists the old and the new, so that it can be
// written first, and be right whether or not the config follows.
type Record struct {
	Format int      `json:"format"`
	SHA256 []string `json:"sha256"`
}

// RecordPath returns the place of the Record for a generated config.
func RecordPath(out string) string {
	return filepath.Join(filepath.Dir(out), "."+filepath.Base(out)+".consul-init")
}

// Digest is a file's entry in a Record.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// privateOut is for a -dev agent, which has no data directory. Nobody can foresee the name and put a file there first.
func privateOut(tempDir string) string {
	return filepath.Join(tempDir, "consul-init-"+strings.ToLower(rand.Text()), "agent.json")
}

func defaultOut(dataDir string) string { return filepath.Join(dataDir, safefile.OwnDir, "agent.json") }

// loadConfig reads the user's settings, and never the generated config among them.
func loadConfig(m machine.Machine, args []string, out string) (*agentconfig.Config, Output) {
	// The default path depends on data_dir, so at first only its end is known.
	var skipped []string
	config := agentconfig.Load(m, args, func(path string) bool {
		generated := m.Files.Same(path, out) || out == "" && strings.HasSuffix(filepath.Clean(path), defaultOut(""))
		if generated {
			skipped = append(skipped, path)
		}
		return generated
	})
	o := Output{Path: out}
	if dir := config.DataDir.V; dir != "" {
		o.Path = cmp.Or(out, defaultOut(dir))
		o.IsDefault = m.Files.Same(o.Path, defaultOut(dir))
	} else if out == "" && len(skipped) > 0 {
		// A -dev agent has no data directory, yet its container may pass the usual file.
		o = Output{Path: skipped[0], IsDefault: true}
	}
	isOut := func(path string) bool { return m.Files.Same(path, o.Path) }
	if slices.ContainsFunc(skipped, func(path string) bool { return !isOut(path) }) {
		config = agentconfig.Load(m, args, isOut)
	}
	o.AlreadyPassed = slices.ContainsFunc(skipped, isOut)
	return config, o
}

func (o Output) outsideConfigDirs(files machine.Files, config *agentconfig.Config) error {
	for _, dir := range config.ConfigDirs {
		if o.Path != "" && files.Same(dir, filepath.Dir(o.Path)) {
			return exit.Errorf(exit.Usage, "Give --out a path outside every -config-dir: there it would override your files.",
				"the generated config %s lies in the -config-dir %s", o.Path, dir)
		}
	}
	return nil
}

func (o Output) observe(disk machine.Disk) Output {
	if o.Path == "" {
		return o
	}
	data, err := disk.ReadFile(o.Path, 8<<20)
	switch {
	case machine.AsUnknown(err) != nil:
		return o
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
	case err != nil:
		o.Old = &OldOutput{Settings: Fact[Generated]{Err: err}}
	default:
		o.Old = &OldOutput{Data: data, Settings: parseGenerated(data), Recorded: !o.IsDefault && isRecorded(disk, o.Path, data)}
	}
	// The final dot makes a file in the directory's place an error.
	if blocked := blockedAt(disk, filepath.Dir(o.Path)+"/."); blocked != nil {
		o.Unwritable = fmt.Errorf("%s: %w", filepath.Clean(blocked.Path), bareError(blocked.Err))
	}
	return o
}

func bareError(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func parseGenerated(data []byte) (settings Fact[Generated]) {
	if len(data) == 0 {
		return settings
	}
	if !json.Valid(data) {
		return Fact[Generated]{Err: errors.New("it is not JSON")}
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&settings.V) != nil {
		return Fact[Generated]{Err: ErrForeignSettings}
	}
	return settings
}

func isRecorded(disk machine.Files, out string, data []byte) bool {
	var record Record
	text, err := disk.ReadFile(RecordPath(out), 1<<20)
	return err == nil && json.Unmarshal(text, &record) == nil && slices.Contains(record.SHA256, Digest(data))
}
