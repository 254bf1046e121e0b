package datadir

import (
	"bytes"
	"encoding/json"
	"errors"
	"path/filepath"

	"github.com/consul-init/consul-init/internal/host/machine"
)

// PeersJSON returns the path of the outage recovery file.
func PeersJSON(dir string) string { return filepath.Join(dir, "raft", "peers.json") }

// HeedsPeersJSON reports whether Consul would act on peers.json. Without
// peers.info it deletes the file instead.
func HeedsPeersJSON(disk machine.Files, dir string) bool {
	return machine.Exists(disk, filepath.Join(dir, "raft", "peers.info"))
}

// ValidatePeersJSON applies raft's rules for a recovery file.
func ValidatePeersJSON(disk machine.Files, dir string) error {
	data, err := disk.ReadFile(PeersJSON(dir), maxFileSize)
	if err != nil {
		return err
	}
	var servers []struct {
		ID       string `json:"id"`
		Address  string `json:"address"`
		NonVoter bool   `json:"non_voter"`
	}
	// Raft reads one value, and ignores what follows it.
	if err := json.NewDecoder(bytes.NewReader(data)).Decode(&servers); err != nil {
		return errors.New("it is not a JSON list of objects")
	}

	ids := map[string]bool{}
	addresses := map[string]bool{}
	hasVoter := false
	for _, server := range servers {
		switch {
		case server.ID == "" || server.Address == "":
			return errors.New("an entry lacks its id or address")
		case ids[server.ID] || addresses[server.Address]:
			return errors.New("an id or address stands twice")
		}
		ids[server.ID] = true
		addresses[server.Address] = true
		hasVoter = hasVoter || !server.NonVoter
	}
	if !hasVoter {
		return errors.New("it lists no voter")
	}
	return nil
}
