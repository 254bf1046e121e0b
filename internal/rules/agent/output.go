package agent

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"path/filepath"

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
