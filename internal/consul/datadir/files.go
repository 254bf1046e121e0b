package datadir

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/secret"
)

// maxFileSize limits what is read of each of the small files.
const maxFileSize = 1 << 20

// ServerMetadata returns the path of the file in which newer servers note that they run.
func ServerMetadata(dir string) string { return filepath.Join(dir, "server_metadata.json") }

// TokensFile returns the path of the tokens that `consul acl set-agent-token` persists.
func TokensFile(dir string) string { return filepath.Join(dir, "acl-tokens.json") }

// Definitions returns the directories of the services and checks that were registered over HTTP.
func Definitions(dir string) []string {
	return []string{filepath.Join(dir, "services"), filepath.Join(dir, "checks")}
}

// LastSeen returns when the server last ran, or zero if there is no such record.
func LastSeen(disk machine.Files, dir string) (time.Time, error) {
	var metadata struct {
		LastSeen int64 `json:"last_seen_unix"`
	}
	found, err := readJSON(disk, ServerMetadata(dir), &metadata)
	if !found {
		return time.Time{}, err
	}
	return time.Unix(metadata.LastSeen, 0), nil
}

// Tokens are the persisted ACL tokens that an agent uses for itself.
type Tokens struct {
	Agent        secret.Text `json:"agent"`
	Default      secret.Text `json:"default"`
	Replication  secret.Text `json:"replication"`
	Registration secret.Text `json:"config_file_service_registration"`
}

// ReadTokens returns no tokens and no error if there is no such file.
func ReadTokens(disk machine.Files, dir string) (Tokens, error) {
	var tokens Tokens
	found, err := readJSON(disk, TokensFile(dir), &tokens)
	if !found {
		return Tokens{}, err
	}
	return tokens, nil
}

// readJSON decodes a file. One that is absent or unknown is not found, and is no error.
// Its errors never quote the file, which may hold tokens.
func readJSON[T any](disk machine.Files, path string, into *T) (found bool, err error) {
	data, err := disk.ReadFile(path, maxFileSize)
	switch {
	case errors.Is(err, fs.ErrNotExist), machine.AsUnknown(err) != nil:
		return false, nil
	case err != nil:
		return false, err
	case len(data) == 0:
		return false, errors.New("it is empty")
	}
	if err := json.Unmarshal(data, into); err != nil {
		return false, errors.New("it is not the JSON that Consul writes")
	}
	return true, nil
}
