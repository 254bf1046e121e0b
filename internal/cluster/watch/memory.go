package watch

import (
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/consul-init/consul-init/internal/host/safefile"
	"github.com/consul-init/consul-init/internal/rules/samecluster"
)

// memory is the servers that the agent has known. Gossip forgets them half a minute after they fail.
type memory struct {
	Format  int                  `json:"format"`
	Servers []samecluster.Server `json:"servers"`

	path string
}

// update writes only what is new. Servers that share none with the old ones are another cluster, to which a person has moved the agent.
func (m *memory) update(dataDir string, seen []samecluster.Server) error {
	const most = 32
	path := filepath.Join(dataDir, safefile.OwnDir, "servers.json")
	if dataDir == "" {
		path = ""
	}
	if path != m.path {
		data, _ := safefile.Read(path, 1<<20)
		_ = json.Unmarshal(data, m) // what is damaged is learned again
		m.path = path
	}
	has := func(servers []samecluster.Server, id string) bool {
		return slices.ContainsFunc(servers, func(s samecluster.Server) bool { return s.ID == id })
	}
	if !slices.ContainsFunc(seen, func(s samecluster.Server) bool { return !slices.Contains(m.Servers, s) }) {
		return nil
	}
	if !slices.ContainsFunc(seen, func(s samecluster.Server) bool { return has(m.Servers, s.ID) }) {
		m.Servers = nil
	}
	all := slices.Concat(seen, slices.DeleteFunc(m.Servers, func(s samecluster.Server) bool { return has(seen, s.ID) }))
	if m.Format, m.Servers = 1, all[:min(len(all), most)]; path == "" {
		return nil
	}
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return safefile.For(dataDir).Write(path, data)
}
