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
	// Under --disable or -dev, nothing goes into the data directory that the user did not ask for, not even the lock.
	leavesDirAlone := a.HandsOff() && !a.Out.IsDefault
	if len(actions) == 0 || dir == "" || leavesDirAlone {
		return a.perform(ctx, actions)
	}

	ownDir := filepath.Join(dir, safefile.OwnDir)
	// Even the directory of the lock takes room.
	if !a.Disk.V.RoomIsScarce() {
		unlock := a.lock(ctx, filepath.Join(ownDir, "lock"))
		defer unlock()
	}
	safefile.RemoveTemps(dir, filepath.Base(nodeid.Path(dir)))
	safefile.RemoveTemps(ownDir, "")
	if err := a.perform(ctx, actions); err != nil {
		return err
	}

	// A new ID is logged where it is written.
	id := a.Identity
	if id.ID != "" && !id.IsNew() && !a.HandsOff() {
		a.log.Info("node ID settled", "id", id.ID, "origin", id.Origin)
	}
	return nil
}

// lock keeps two consul-inits on one data directory from writing at once. A stuck one cannot hold the agent back.
func (a *applier) lock(ctx context.Context, path string) (unlock func()) {
	bounded, cancel := context.WithTimeout(ctx, longestLockWait)
	defer cancel()
	unlock = a.writer.Lock(bounded, path, func() {
		a.log.Info("waiting for another consul-init to finish writing", "lock", path, "limit", longestLockWait)
	})
	if bounded.Err() != nil && ctx.Err() == nil {
		a.log.Warn("going on without the lock, which another process still holds")
	}
	return unlock
}

func writeConfig(_ context.Context, a *applier) error {
	path := a.Out.Path
	data := a.Generated.Bytes()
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

// record notes that the generated config is ours.
// A failure is no fault: a later start then overwrites the file only if nothing is lost.
func (a *applier) record(data []byte) {
	old := a.Out.Old
	isRecorded := old != nil && old.Recorded && bytes.Equal(old.Data, data)
	if a.Out.IsDefault || isRecorded {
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
	if err != nil {
		return err
	}
	for _, path := range paths {
		if _, err := os.Lstat(path); !os.IsNotExist(err) {
			continue
		}
		if err := a.writer.ForUpdates().Write(path, data); err != nil {
			return err
		}
	}
	return nil
}

func writeID(_ context.Context, a *applier) error {
	dir := a.Config.DataDir.V
	stored, err := nodeid.Load(dir)
	if err != nil {
		return err
	}
	id := a.Identity.Choice
	if stored.ID != "" && stored.ID != id.Replaces {
		// Another consul-init has written an ID since this one looked.
		id = nodeid.Choice{ID: stored.ID, Origin: nodeid.OriginFile}
	}
	write := func(path string, data []byte) error {
		// The record of the name only helps to tell a clone, so it does not get the last room.
		isRecord := filepath.Base(filepath.Dir(path)) == safefile.OwnDir
		if isRecord && a.Disk.V.RoomIsScarce() {
			return nil
		}
		return a.writer.Write(path, data)
	}
	if err := nodeid.Save(dir, id, write); err != nil {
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
