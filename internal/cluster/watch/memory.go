package watch

import (
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/consul-init/consul-init/internal/host/safefile"
	"github.com/consul-init/consul-init/internal/rules/samecluster"
)

const (
	memoryFormat   = 1
	mostRemembered = 32
	maxMemoryBytes = 1 << 20
)

// memory is the servers that the agent has known. Gossip forgets them half a minute after they fail.
type memory struct {
	// path is empty for an agent with no data directory.
	path    string
	servers []samecluster.Server
}

// memoryFile is the content of servers.json.
type memoryFile struct {
	Format  int                  `json:"format"`
	Servers []samecluster.Server `json:"servers"`
}

// update adds the servers that the agent lists. It writes the file only if one of them is new.
func (m *memory) update(dataDir string, listed []samecluster.Server) error {
	if path := memoryPath(dataDir); path != m.path {
		m.load(path)
	}

	isNew := func(server samecluster.Server) bool { return !slices.Contains(m.servers, server) }
	if !slices.ContainsFunc(listed, isNew) {
		return nil
	}
	m.servers = merge(m.servers, listed)

	if m.path == "" {
		return nil
	}
	data, err := json.Marshal(memoryFile{Format: memoryFormat, Servers: m.servers})
	if err != nil {
		return err
	}
	return safefile.For(dataDir).Write(m.path, data)
}

func memoryPath(dataDir string) string {
	if dataDir == "" {
		return ""
	}
	return filepath.Join(dataDir, safefile.OwnDir, "servers.json")
}

// load keeps the servers that it has if the file is missing or damaged. What that held is learned again.
func (m *memory) load(path string) {
	file := memoryFile{Servers: m.servers}
	data, _ := safefile.Read(path, maxMemoryBytes)
	_ = json.Unmarshal(data, &file)
	m.path = path
	m.servers = file.Servers
}

// merge returns the listed servers, and then the remembered ones with other IDs.
func merge(remembered, listed []samecluster.Server) []samecluster.Server {
	isListed := func(old samecluster.Server) bool {
		return slices.ContainsFunc(listed, func(server samecluster.Server) bool { return server.ID == old.ID })
	}

	merged := slices.Clone(listed)
	// With no server in common, a person has moved the agent to another cluster, and the old one is forgotten.
	if slices.ContainsFunc(remembered, isListed) {
		unlisted := slices.DeleteFunc(slices.Clone(remembered), isListed)
		merged = append(merged, unlisted...)
	}
	return merged[:min(len(merged), mostRemembered)]
}
