package agent

import (
	"bytes"
	"errors"
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/keyring"
)

// Clients are many, and each retry walks the search list.
const serverRetryInterval, clientRetryInterval = "2s", "5s"

// Fallback is how the agent starts if the generated config cannot be written.
type Fallback int

// Only a setting that the agent cannot do without, and that is nowhere on disk yet, leaves NoFallback.
const (
	NoFallback Fallback = iota
	KeepOldConfig
	WithoutConfig
)

// Writing is the decision on the generated config.
type Writing struct {
	// Wanted is false for an agent that passes straight through to an exec.
	Wanted bool
	// NotOurs is set if the path holds a file that must not be overwritten.
	NotOurs  bool
	Fallback Fallback
}

func decideWriting(f Facts, key Key) Writing {
	mustExist := f.Request.StartsLater || f.Out.AlreadyPassed
	givesKey := f.OwnKey.Source != "" && !f.Config.Encrypt.IsSet() && !f.AsksForHelp
	if f.PassThrough && !givesKey && (!mustExist || f.Out.Path == "") {
		return Writing{}
	}
	w := Writing{Wanted: true, NotOurs: f.Out.Old != nil && !mayOverwrite(f)}
	disk := f.Disk.V
	givesPeers := (len(f.Request.Peers) > 0 || f.needsPrograms()) && !f.PassThrough
	needsKey := givesKey && (!key.FromKeyring || disk.LacksWANKeyring)
	needsPeers := givesPeers && len(disk.Memory.Peers) == 0

	oldServes := false
	if old := f.Out.Old; old != nil && !w.NotOurs && old.Settings.Known() {
		settings := old.Settings.V
		rightKey := f.OwnKey.holds(settings.Encrypt) || !needsKey && (!settings.Encrypt.IsSet() || key.FromKeyring || f.Config.Encrypt.IsSet())
		oldServes = rightKey && (!needsPeers || f.NeedsAddresses() || containsAll(settings.RetryJoin, f.Request.Peers))
	}
	switch {
	// Without need the old file stays out: its addresses may be stale.
	case oldServes && (mustExist || givesKey || givesPeers):
		w.Fallback = KeepOldConfig
	case !mustExist && !needsKey && !needsPeers:
		w.Fallback = WithoutConfig
	}
	return w
}

// mayOverwrite is true for a file that we are known to have written, and for one
// that loses nothing. The first release left no record.
func mayOverwrite(f Facts) bool {
	old, settings := f.Out.Old, f.Out.Old.Settings.V
	switch {
	case f.Out.IsDefault:
		return !errors.Is(old.Settings.Err, ErrForeignSettings)
	case old.Recorded:
		return true
	case !old.Settings.Known():
		return false
	}
	writesAddresses := f.Config.Server.V && !f.Request.StartsLater || f.NeedsAddresses()
	// Addresses change from start to start, so in a file of our exact form they are ours.
	addressesAreOurs := writesAddresses && bytes.Equal(old.Data, settings.Bytes())
	losesEntry := slices.ContainsFunc(settings.RetryJoin, func(entry string) bool {
		_, notAddress := netip.ParseAddrPort(entry)
		return !slices.Contains(f.Request.Peers, entry) && (notAddress != nil || !addressesAreOurs)
	})
	return !losesEntry && (!settings.Encrypt.IsSet() || f.OwnKey.holds(settings.Encrypt)) &&
		slices.Contains([]string{"", serverRetryInterval, clientRetryInterval}, settings.RetryInterval)
}

func (k GivenKey) holds(text secret.Text) bool {
	key, err := keyring.Parse(text.Reveal())
	return err == nil && k.Usable() && slices.Contains(k.Keys, key)
}

func containsAll(list, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(entry string) bool { return !slices.Contains(list, entry) })
}
