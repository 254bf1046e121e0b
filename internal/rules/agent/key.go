package agent

import (
	"errors"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/datadir"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/keyring"
)

// KeyVariable gives consul-init a key without a file.
const KeyVariable = "CONSUL_INIT_GOSSIP_KEY"

// GivenKey is a key as the user gave it, to Consul or to consul-init.
type GivenKey struct {
	// Keys has several entries only for consul-init's own list.
	Keys []keyring.Key
	// Source is empty if none was given.
	Source  string
	Problem *keyring.Problem
	// Unknown means that only the agent's own host knows it.
	Unknown bool
}

// Usable reports whether there is a key, and nothing is wrong with it.
func (k GivenKey) Usable() bool { return len(k.Keys) > 0 && k.Problem == nil }

func (k GivenKey) holds(text secret.Text) bool {
	key, err := keyring.Parse(text.Reveal())
	return err == nil && k.Usable() && slices.Contains(k.Keys, key)
}

// KeyProblem returns the diagnosis behind an error of package keyring, or nil.
func KeyProblem(err error) *keyring.Problem {
	problem, _ := errors.AsType[*keyring.Problem](err)
	return problem
}

// Key is the decision on the agent's encryption.
type Key struct {
	// Configured is Consul's encrypt setting once the generated config is added.
	// Any value of the user's, even an empty one, beats ours.
	Configured GivenKey
	// Ring is what Consul will really use, primary first, and Source is where from.
	Ring   []keyring.Key
	Source string
	// FromKeyring means that a keyring file decides.
	FromKeyring bool
	// Known is false if Ring cannot be told.
	Known bool
	// SuppliedBy is the setting through which Consul will fetch a key, if any, and SuppliedFrom its file or flag.
	SuppliedBy, SuppliedFrom string
}

// ChoosesKey reports whether the peers decide which of several keys is the primary.
func (k Key) ChoosesKey() bool { return !k.FromKeyring && len(k.Ring) > 1 }

// decideKey follows Consul's order: the keyring file, then encrypt, then a key that it fetches.
func decideKey(f Facts) Key {
	c := f.Config
	onDisk := f.Disk.V.Keyring
	configured := configuredKey(f)
	switch {
	case len(onDisk.V) > 0:
		source := datadir.LANKeyring(c.DataDir.V)
		return Key{Configured: configured, Known: true, Ring: onDisk.V, Source: source, FromKeyring: true}
	case !onDisk.Known() || configured.Problem != nil || configured.Unknown:
		return Key{Configured: configured}
	case configured.Usable():
		return Key{Configured: configured, Known: true, Ring: configured.Keys, Source: configured.Source}
	case c.AutoConfig.V:
		return Key{Configured: configured, SuppliedBy: "auto_config", SuppliedFrom: c.AutoConfig.Source}
	case c.Cloud.V != "":
		return Key{Configured: configured, SuppliedBy: "cloud", SuppliedFrom: c.Cloud.Source}
	}
	// There is no key, unless a file that could not be read has one.
	return Key{Configured: configured, Known: !c.Incomplete()}
}

func configuredKey(f Facts) GivenKey {
	encrypt := f.Config.Encrypt
	switch {
	case encrypt.Unknown:
		return GivenKey{Source: encrypt.Source, Unknown: true}
	case encrypt.V.IsSet():
		key, err := keyring.Parse(encrypt.V.Reveal())
		return GivenKey{Keys: []keyring.Key{key}, Source: encrypt.Source, Problem: KeyProblem(err)}
	case encrypt.IsSet():
		// The user has set it to nothing.
		return GivenKey{}
	}
	return f.OwnKey
}

// RingInUse returns the agent's keys, with the one that the peers speak with first.
func (s Start) RingInUse() []keyring.Key {
	if s.Peers.Survey == nil {
		return s.Key.Ring
	}
	return WithPrimary(s.Key.Ring, s.Peers.Survey.KeyInUse)
}

// WithPrimary returns ring with its i-th key first.
func WithPrimary(ring []keyring.Key, i int) []keyring.Key {
	if i == 0 {
		return ring
	}
	return slices.Concat(ring[i:i+1], ring[:i], ring[i+1:])
}

// keyringToWrite is for an agent that is given several keys, since encrypt holds only one.
func (s Start) keyringToWrite() []keyring.Key {
	if !s.Key.ChoosesKey() || s.Config.DisableKeyringFile.V || !s.Disk.Known() || s.PassThrough {
		return nil
	}
	return s.RingInUse()
}
