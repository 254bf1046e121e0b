package diagnosis

import (
	"github.com/consul-init/consul-init/internal/host/safefile"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// fullDisk sees the local agent's disk alone.
func fullDisk(v view) []Conclusion {
	const full, plenty = 1 << 20, 1 << 30
	room, dir := v.self.Settings.Disk.V.Room, v.config.DataDir
	if room.Total == 0 || room.Free >= max(min(room.Total/20, plenty), full) {
		return nil
	}
	state := "nearly full"
	if room.Free < full {
		state = "full"
	}
	return conclude(finding.Warn(finding.DiskFull, "A server that cannot write its log takes no write. Look at the other servers' disks too, and delete nothing in raft/.",
		"the disk of %s is %s: %s has %s free of %s", v.self.name(), state, dir.V, safefile.Size(int64(room.Free)), safefile.Size(int64(room.Total))).
		About(v.self.name()).From(dir.Source).FatalIf(v.config.Server.V && room.Free < full),
		v.beside(v.self, "free or add space on the disk of its data directory."))
}
