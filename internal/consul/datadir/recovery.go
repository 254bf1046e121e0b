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
	data, err := disk.ReadFile(PeersJSON(dir), 1<<20)
	if err != nil {
		return err
	}
	var servers []struct {
		ID       string `json:"id"`
		Address  string `json:"address"`
		NonVoter bool   `json:"non_voter"`
	}
	// Raft reads one value, and ignores what follows it.
	if json.NewDecoder(bytes.NewReader(data)).Decode(&servers) != nil {
		return errors.New("it is not a JSON list of objects")
	}
	ids, addresses, hasVoter := map[string]bool{}, map[string]bool{}, false
	for _, server := range servers {
		switch {
		case server.ID == "" || server.Address == "":
			return errors.New("an entry lacks its id or address")
		case ids[server.ID] || addresses[server.Address]:
			return errors.New("an id or address stands twice")
		}
		ids[server.ID], addresses[server.Address] = true, true
		hasVoter = hasVoter || !server.NonVoter
	}
	if !hasVoter {
		return errors.New("it lists no voter")
	}
	return nil
}
