package plan

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/consul-init/consul-init/internal/consul/datadir"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/safefile"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/nodeid"
)

// Another consul-init holds the lock for a few synced writes, unless it is stuck.
const longestLockWait = 10 * time.Second

func (a *applier) writeFiles(ctx context.Context, actions []Action) error {
	dir := a.Config.DataDir.V
	// An agent that we keep our hands off gets nothing in its data directory that it did not ask for.
	if len(actions) == 0 || dir == "" || a.HandsOff() && !a.Out.IsDefault {
		return a.perform(ctx, actions)
	}
	own := filepath.Join(dir, safefile.OwnDir)
	bounded, cancel := context.WithTimeout(ctx, longestLockWait)
	defer cancel()
	defer a.writer.Lock(bounded, filepath.Join(own, "lock"), func() {
		a.log.Info("waiting for another consul-init to finish writing", "lock", filepath.Join(own, "lock"), "limit", longestLockWait)
	})()
	if bounded.Err() != nil && ctx.Err() == nil {
		a.log.Warn("going on without the lock, which another process still holds")
	}
	safefile.RemoveTemps(dir, filepath.Base(nodeid.Path(dir)))
	safefile.RemoveTemps(own, "")
	err := a.perform(ctx, actions)
	if id := a.Identity; err == nil && !a.HandsOff() && (id.Origin == nodeid.OriginFile || id.Origin == nodeid.OriginConfig) {
		a.log.Info("node ID settled", "id", id.ID, "origin", id.Origin)
	}
	return err
}

func writeConfig(_ context.Context, a *applier) error {
	path, data := a.Out.Path, a.Generated.Bytes()
	err := a.Out.Unwritable
	if err == nil {
		a.record(data)
		err = a.writer.Write(path, data)
	}
	switch {
	case err == nil:
		a.log.Info("config written", "path", path)
		return nil
	case a.Writing.Fallback == agent.NoFallback:
		return exit.Errorf(exit.CannotWrite, writeFix(err), "cannot write %s: %v", path, err)
	case a.Writing.Fallback == agent.WithoutConfig:
		a.command = a.Command.With()
	}
	if a.Out.Unwritable != nil {
		return nil // a check has said so
	}
	return err
}

// record is best effort: without it a later start overwrites the file only if nothing is lost.
func (a *applier) record(data []byte) {
	old := a.Out.Old
	if a.Out.IsDefault || old != nil && old.Recorded && bytes.Equal(old.Data, data) {
		return
	}
	record := agent.Record{Format: 1, SHA256: []string{agent.Digest(data)}}
	if old != nil {
		record.SHA256 = append(record.SHA256, agent.Digest(old.Data))
	}
	if text, err := json.Marshal(record); err == nil {
		_ = a.writer.Write(agent.RecordPath(a.Out.Path), text)
	}
}

// writeKeyrings never replaces a keyring, not even one that appeared during the wait.
func writeKeyrings(_ context.Context, a *applier) error {
	dir := a.Config.DataDir.V
	paths := []string{datadir.LANKeyring(dir)}
	if a.Disk.V.LacksWANKeyring {
		paths = append(paths, datadir.WANKeyring(dir))
	}
	var texts []string
	for _, key := range a.NewKeyring {
		texts = append(texts, key.Base64())
	}
	data, err := json.Marshal(texts)
	for _, path := range paths {
		if _, missing := os.Lstat(path); err == nil && os.IsNotExist(missing) {
			err = a.writer.ForUpdates().Write(path, data)
		}
	}
	return err
}

func writeID(_ context.Context, a *applier) error {
	dir, id := a.Config.DataDir.V, a.Identity.Choice
	switch stored, err := nodeid.Load(dir); {
	case err != nil:
		return err
	case stored.ID != "" && stored.ID != id.Replaces:
		// Another consul-init has written an ID since this one looked.
		id = nodeid.Choice{ID: stored.ID, Origin: nodeid.OriginFile}
	}
	if err := nodeid.Save(dir, id, a.writer.Write); err != nil {
		return err
	}
	a.log.Info("node ID settled", "id", id.ID, "origin", id.Origin)
	return nil
}

func writeFix(err error) string {
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return "Free some space on that volume, or give --out a path on another."
	case errors.Is(err, syscall.EROFS):
		return "Mount a writable volume there."
	case errors.Is(err, syscall.EPERM):
		return "Run consul-init as the agent's user, or let root keep CAP_CHOWN."
	case runtime.GOOS == "windows":
		return "Run `consul-init check`, and then start Consul itself."
	}
	return "Make its directory writable for this user."
}
