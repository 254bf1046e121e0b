package nodeid

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const maxFileSize = 1 << 20

// Stored is what a data directory holds.
type Stored struct {
	// ID is empty when there is no node-id file.
	ID string
	// Name is the node for which Save wrote ID. It is empty for Consul's own IDs.
	Name string
}

// record maps IDs to names, and not one ID to one name, so that it can be
// written ahead of node-id and be right whether or not that write follows.
type record struct {
	Format int               `json:"format"`
	Names  map[string]string `json:"names"`
}

// Path returns the file in which Consul looks for its ID.
func Path(dataDir string) string { return filepath.Join(dataDir, "node-id") }

// BackupPath returns the file in which Save keeps an ID that it replaced.
func BackupPath(dataDir, id string) string { return Path(dataDir) + "." + id + ".bak" }

func recordPath(dataDir string) string {
	return filepath.Join(dataDir, "consul-init", "node-names.json")
}

// Load reads a data directory, which need not exist. It fails where Consul
// would fail on the node-id file.
func Load(dataDir string) (Stored, error) { return LoadWith(dataDir, readRegular) }

// LoadWith is Load for a data directory that read gives the files of.
func LoadWith(dataDir string, read func(path string) ([]byte, error)) (Stored, error) {
	path := Path(dataDir)
	data, err := read(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return Stored{}, nil
	}
	if err != nil {
		return Stored{}, err
	}
	text := strings.TrimSpace(string(data))
	if text == "" {
		return Stored{}, fmt.Errorf("%s is empty", path)
	}
	id, err := Parse(text)
	if err != nil {
		if strings.HasPrefix(text, "\ufeff") || strings.ContainsRune(text, 0) {
			return Stored{}, fmt.Errorf("%s has a byte order mark or NUL bytes, so it is not a UUID", path)
		}
		return Stored{}, fmt.Errorf("%s does not hold a UUID", path)
	}
	return Stored{ID: id, Name: loadNames(dataDir, read)[id]}, nil
}

// Save stores a derived or random choice, and does nothing for any other.
// write must create parent directories and replace the file atomically; then
// an interruption leaves the old ID or the new one.
func Save(dataDir string, choice Choice, write func(path string, data []byte) error) error {
	if choice.Origin != OriginDerived && choice.Origin != OriginRandom {
		return nil
	}
	names := map[string]string{choice.ID: choice.name}
	if old := choice.Replaces; old != "" {
		if err := write(BackupPath(dataDir, old), []byte(old)); err != nil {
			return err
		}
		if name := loadNames(dataDir, readRegular)[old]; name != "" && old != choice.ID {
			names[old] = name
		}
	}
	data, err := json.Marshal(record{Format: 1, Names: names})
	if err != nil {
		return err
	}
	if err := write(recordPath(dataDir), data); err != nil {
		return err
	}
	return write(Path(dataDir), []byte(choice.ID))
}

// loadNames treats a damaged record as none, which keeps the ID.
func loadNames(dataDir string, read func(string) ([]byte, error)) map[string]string {
	var rec record
	data, err := read(recordPath(dataDir))
	if err != nil || json.Unmarshal(data, &rec) != nil {
		return nil
	}
	return rec.Names
}

func readRegular(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%s is a directory", path)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > maxFileSize:
		return nil, fmt.Errorf("%s is larger than 1 MiB", path)
	}
	return os.ReadFile(path)
}
