package bootstrap

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/consul-init/consul-init/internal/exit"
	"github.com/consul-init/consul-init/internal/process"
	"github.com/consul-init/consul-init/internal/safefile"
	"github.com/consul-init/consul-init/nodeid"
)

// canFinish foresees what would fail after the gate. No flag skips it.
func (a *agent) canFinish() error {
	switch {
	case a.passThrough:
		if a.opts.GossipKey != nil || a.opts.GossipKeyFile != "" || len(a.opts.Peers) > 0 {
			a.log.Warn("a -dev agent passes straight through: it gets neither consul-init's gossip key nor --peer")
		}
	case a.ownKey.problem != nil && len(a.disk.keyring) == 0 && a.config.Encrypt.V == "":
		// Going on without the key would start the agent in plain text.
		return named(check{name: checkGossipKey}, badKey(a.ownKey).fatalIf(true))[0].err()
	case a.out.path == "" && a.needsConfig():
		return exit.Errorf(exit.Usage, "Give --out, or the agent's -data-dir.", "there is no place for the generated config")
	case a.out.path != "" && (a.needsConfig() || !a.opts.Disable):
		if err := a.out.unwritable(); err != nil {
			return err
		}
	}
	if a.opts.Disable {
		a.log.Warn("--disable is set: no checks, no gate and no node ID")
		for _, f := range a.ownKeyFindings() {
			a.log.Warn(f.Message + ". " + f.Hint)
		}
	}
	if a.purpose == forRun {
		_, err := process.Find(a.command.head[0])
		return err
	}
	return nil
}

// needsConfig is false where the agent would only lose some tuning without the file.
func (a *agent) needsConfig() bool {
	return a.ownKey.source != "" || len(a.opts.Peers) > 0 || a.purpose == forPrepare || a.out.alreadyPassed
}

// apply is the one place that writes.
func (a *agent) apply(ctx context.Context, p plan) error {
	if p.out == "" {
		return nil
	}
	// The lock is on the data directory, unless only the config is written.
	dataDir, home := a.config.DataDir.V, filepath.Dir(p.out)
	settlesID := dataDir != "" && !a.handsOff()
	if settlesID {
		home = dataDir
	}
	writer := safefile.For(cmp.Or(dataDir, home))
	if a.purpose == forRun {
		writer = writer.ForSameUser()
	}
	if err := writer.MkdirAll(home); err != nil {
		return cannotWrite(home, err)
	}
	unlock, err := safefile.Lock(ctx, home)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return cannotWrite(home, err)
	}
	defer unlock()

	data, err := json.MarshalIndent(p.config, "", "  ")
	if err == nil {
		err = writer.Write(p.out, append(data, '\n'))
	}
	if err != nil {
		return cannotWrite(p.out, err)
	}
	a.log.Info("config written", "path", p.out)
	if settlesID {
		return a.settleID(home, writer)
	}
	return nil
}

func (a *agent) settleID(dir string, writer safefile.Writer) error {
	safefile.RemoveTemps(dir, filepath.Base(nodeid.Path(dir)))
	safefile.RemoveTemps(filepath.Join(dir, safefile.OwnDir), "")
	// Another consul-init may have written an ID since this one looked.
	var stored nodeid.Stored
	stored, a.disk.idErr = nodeid.Load(dir)
	choice := a.chooseID(stored)
	if err := nodeid.Save(dir, choice, writer.Write); err != nil {
		return cannotWrite(nodeid.Path(dir), err)
	}
	a.log.Info("node ID settled", "id", choice.ID, "origin", choice.Origin)
	return nil
}

func cannotWrite(path string, err error) error {
	fix := "Make its directory writable for this user."
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		fix = "Free some space on that volume."
	case errors.Is(err, syscall.EROFS):
		fix = "Mount a writable volume there."
	case errors.Is(err, syscall.EPERM):
		fix = "Run consul-init as the agent's user, or let root keep CAP_CHOWN."
	case runtime.GOOS == "windows":
		fix = "Run `consul-init check`, and then start Consul itself."
	}
	return exit.Errorf(exit.CannotWrite, fix, "cannot write %s: %v", path, err)
}
