package datadir

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/consul-init/consul-init/internal/host/machine"
)

// AutoConfigFile is where an agent keeps what auto_config gave it. With that file it needs no JWT.
func AutoConfigFile(dir string) string { return filepath.Join(dir, "auto-config.json") }

// ServiceIDs returns those of the services that were registered over HTTP, and that the agent loads as it starts.
func ServiceIDs(disk machine.Files, dir string) ([]string, error) {
	services := filepath.Join(dir, "services")
	entries, err := disk.ReadDir(services)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	var ids []string
	for _, entry := range entries {
		if entry.IsDir() {
			continue
		}
		var stored struct{ Service struct{ ID string } }
		if _, err := readJSON(disk, filepath.Join(services, entry.Name()), &stored); err != nil {
			return nil, err
		}
		ids = append(ids, stored.Service.ID)
	}
	return ids, nil
}
