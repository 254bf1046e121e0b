package lifecycle

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/raftlog"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/safefile"
)

// saveEvery is how many new entries make it worth writing the cache file again.
const saveEvery = 32

// raftCache remembers how far a server's log has been read, so that the cost of a probe does not grow with the log.
type raftCache struct {
	// path is where it is kept between probes. It is empty for a process that lasts.
	path string
	last raftRecord
}

// raftRecord is what the cache file holds.
type raftRecord struct {
	// Run and DataDir say whose log it is. A server that starts anew may have another log, with the same indexes.
	Run, DataDir string
	raftlog.Reading
}

// servers returns the raft configuration in dataDir. run names the present run of the server, if that is known.
func (c *raftCache) servers(dataDir, run string) ([]consulapi.RaftServer, error) {
	earlier := c.last
	mayWrite := false
	if c.path != "" {
		earlier, mayWrite = c.load()
	}
	if run == "" || earlier.Run != run || earlier.DataDir != dataDir {
		earlier = raftRecord{}
	}

	latest, err := raftlog.Read(machine.Local().Disk, dataDir, earlier.Reading)
	if err != nil {
		return nil, err
	}
	c.last = raftRecord{Run: run, DataDir: dataDir, Reading: latest}
	if mayWrite && run != "" && latest.Index >= earlier.Index+saveEvery {
		c.save()
	}
	return latest.Servers, nil
}

// load trusts only a file of this user's, since a shared /tmp may hold anyone's. No other file may be replaced.
func (c *raftCache) load() (record raftRecord, mayWrite bool) {
	info, err := os.Lstat(c.path)
	if err != nil {
		return raftRecord{}, errors.Is(err, fs.ErrNotExist)
	}
	owner, _ := safefile.Owner(info)
	if !info.Mode().IsRegular() || owner != os.Geteuid() {
		return raftRecord{}, false
	}

	data, err := safefile.Read(c.path, 1<<20)
	if err != nil {
		return raftRecord{}, false
	}
	// The file is not synced, so a crash can leave it empty.
	if len(data) == 0 {
		return raftRecord{}, true
	}
	if err := json.Unmarshal(data, &record); err != nil || record.Run == "" {
		return raftRecord{}, false
	}
	return record, true
}

func (c *raftCache) save() {
	if data, err := json.Marshal(c.last); err == nil {
		_ = replaceFile(c.path, string(data)) // the next probe only reads more
	}
}
