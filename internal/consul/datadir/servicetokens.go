package datadir

import (
	"path/filepath"

	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/secret"
)

// StoredService is a service that was registered over HTTP, and the token with which the agent syncs it.
type StoredService struct {
	Name, File string
	Token      secret.Text
}

// StoredServices passes over what it cannot read, since a running agent adds and removes these files at any time.
func StoredServices(disk machine.Files, dir string) []StoredService {
	services := filepath.Join(dir, "services")
	entries, _ := disk.ReadDir(services)

	var found []StoredService
	for _, entry := range entries {
		var stored struct {
			Token   secret.Text
			Service struct{ Service string }
		}
		file := filepath.Join(services, entry.Name())
		if read, _ := readJSON(disk, file, &stored); read && stored.Service.Service != "" {
			found = append(found, StoredService{Name: stored.Service.Service, File: file, Token: stored.Token})
		}
	}
	return found
}
