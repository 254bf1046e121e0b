package datadir

import (
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"

	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/keyring"
)

// LANKeyring returns the path of the keyring that beats the encrypt setting.
func LANKeyring(dir string) string { return filepath.Join(dir, "serf", "local.keyring") }

// WANKeyring returns the path of a server's keyring for other datacenters.
func WANKeyring(dir string) string { return filepath.Join(dir, "serf", "remote.keyring") }

// ReadKeyring returns no keys and no error if there is no such file.
func ReadKeyring(disk machine.Files, path string) ([]keyring.Key, error) {
	data, err := disk.ReadFile(path, maxFileSize)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return keyring.ParseRing(data)
}
