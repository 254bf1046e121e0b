package diagnosis

import (
	"github.com/consul-init/consul-init/internal/host/safefile"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// fullDisk checks the disk of the local agent's data directory. It cannot see those of other agents.
func fullDisk(v view) []Conclusion {
	const (
		fullBelow = 1 << 20
		plenty    = 1 << 30
	)
	room := v.self.Settings.Disk.V.Room
	enough := max(min(room.Total/20, plenty), fullBelow)
	if room.Total == 0 || room.Free >= enough {
		return nil
	}

	isFull := room.Free < fullBelow
	state := "nearly full"
	if isFull {
		state = "full"
	}

	dir := v.config.DataDir
	f := finding.Warn(finding.DiskFull,
		"A server that cannot write its log takes no write. "+
			"Look at the other servers' disks too, and delete nothing in raft/.",
		"the disk of %s is %s: %s has %s free of %s",
		v.self.name(), state, dir.V, safefile.Size(int64(room.Free)), safefile.Size(int64(room.Total)))
	f = f.About(v.self.name()).From(dir.Source).FatalIf(v.config.Server.V && isFull)
	return conclude(f, do(FreeSpace, "free or add space on the disk of its data directory.").on(v.self))
}
