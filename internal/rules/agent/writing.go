package agent

import (
	"bytes"
	"errors"
	"net/netip"
	"slices"
)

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
	expected := f.configMustExist() && f.Out.Path != ""
	if f.PassThrough && !f.configGivesKey() && !expected {
		return Writing{}
	}
	notOurs := f.Out.Old != nil && !f.mayOverwrite(*f.Out.Old)
	return Writing{Wanted: true, NotOurs: notOurs, Fallback: decideFallback(f, key, notOurs)}
}

// configMustExist is true if the agent's own command line names the generated config.
func (f Facts) configMustExist() bool { return f.Request.StartsLater || f.Out.AlreadyPassed }

func (f Facts) configGivesKey() bool {
	return f.OwnKey.Source != "" && !f.Config.Encrypt.IsSet() && !f.AsksForHelp
}

func (f Facts) configGivesPeers() bool {
	hasOwnPeers := len(f.Request.Peers) > 0 || f.needsPrograms()
	return hasOwnPeers && !f.PassThrough
}

// configNeeds is what the agent can get only from the generated config.
type configNeeds struct{ key, peers bool }

func decideFallback(f Facts, key Key, oldIsNotOurs bool) Fallback {
	disk := f.Disk.V
	keyIsOnDisk := key.FromKeyring && !disk.LacksWANKeyring
	needs := configNeeds{
		key:   f.configGivesKey() && !keyIsOnDisk,
		peers: f.configGivesPeers() && len(disk.Remembered.Peers) == 0,
	}
	// An old file that gives the agent nothing stays out, since its addresses may be stale.
	isOfUse := f.configMustExist() || f.configGivesKey() || f.configGivesPeers()
	switch {
	case isOfUse && !oldIsNotOurs && oldConfigServes(f, key, needs):
		return KeepOldConfig
	case f.configMustExist() || needs.key || needs.peers:
		return NoFallback
	}
	return WithoutConfig
}

func oldConfigServes(f Facts, key Key, needs configNeeds) bool {
	if f.Out.Old == nil || !f.Out.Old.Settings.Known() {
		return false
	}
	old := f.Out.Old.Settings.V
	if !f.OwnKey.holds(old.Encrypt) {
		wrongKeyWouldCount := old.Encrypt.IsSet() && !key.FromKeyring && !f.Config.Encrypt.IsSet()
		if needs.key || wrongKeyWouldCount {
			return false
		}
	}
	return !needs.peers || f.NeedsAddresses() || containsAll(old.RetryJoin, f.Request.Peers)
}

// mayOverwrite is true for a file that we are known to have written, and for one
// that loses nothing. The first release left no record.
func (f Facts) mayOverwrite(old OldOutput) bool {
	switch {
	case f.Out.IsDefault:
		return !errors.Is(old.Settings.Err, ErrForeignSettings)
	case old.Recorded:
		return true
	case !old.Settings.Known():
		return false
	}
	settings := old.Settings.V
	losesKey := settings.Encrypt.IsSet() && !f.OwnKey.holds(settings.Encrypt)
	losesInterval := !slices.Contains([]string{"", serverRetryInterval, clientRetryInterval}, settings.RetryInterval)
	return !losesKey && !losesInterval && !f.losesJoinEntry(old)
}

func (f Facts) losesJoinEntry(old OldOutput) bool {
	runsServer := f.Config.Server.V && !f.Request.StartsLater
	writesAddresses := runsServer || f.NeedsAddresses()
	// Addresses change from start to start, so in a file of our exact form they are ours.
	addressesAreOurs := writesAddresses && bytes.Equal(old.Data, old.Settings.V.Bytes())
	for _, entry := range old.Settings.V.RetryJoin {
		_, err := netip.ParseAddrPort(entry)
		isOurAddress := err == nil && addressesAreOurs
		if !isOurAddress && !slices.Contains(f.Request.Peers, entry) {
			return true
		}
	}
	return false
}

func containsAll(list, wanted []string) bool {
	for _, entry := range wanted {
		if !slices.Contains(list, entry) {
			return false
		}
	}
	return true
}
