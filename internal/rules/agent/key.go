package agent

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/datadir"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/keyring"
)

// KeyVariable gives consul-init a key without a file.
const KeyVariable = "CONSUL_INIT_GOSSIP_KEY"

const maxKeyFileSize = 64 << 10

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

// observeOwnKey reads the key that goes into the generated config.
func observeOwnKey(files machine.Files, r Request) GivenKey {
	var fromVariable GivenKey
	if r.GossipKey != nil && strings.TrimSpace(r.GossipKey.Reveal()) != "" {
		fromVariable = parseOwnKey([]byte(r.GossipKey.Reveal()), KeyVariable)
	}
	if r.GossipKeyFile == "" {
		return fromVariable
	}
	k := readKeyFile(files, r.GossipKeyFile)
	if k.Usable() && fromVariable.Source != "" && !fromVariable.Unknown && !slices.Equal(fromVariable.Keys, k.Keys) {
		k.Problem = &keyring.Problem{Cause: KeyVariable + " holds another key than the key file", Fix: "Give only one of them."}
	}
	return k
}

func readKeyFile(files machine.Files, path string) GivenKey {
	data, err := files.ReadFile(path, maxKeyFileSize)
	switch {
	case machine.AsUnknown(err) != nil || machine.HasPlaceholder(path):
		return GivenKey{Source: path, Unknown: true}
	case err == nil:
		return parseOwnKey(data, path)
	}
	problem := &keyring.Problem{Cause: err.Error(), Fix: "Give a regular file that holds the key and that this user can read, or set " + KeyVariable + "."}
	// The keys themselves may have been given in place of their path.
	if shown := secret.ShowPath(path); errors.Is(err, fs.ErrNotExist) || shown != path {
		problem.Cause = "the key file " + shown + " does not exist"
	}
	return GivenKey{Source: "--gossip-key-file", Problem: problem}
}

func parseOwnKey(data []byte, source string) GivenKey {
	if machine.HasPlaceholder(string(data)) {
		return GivenKey{Source: source, Unknown: true}
	}
	keys, err := keyring.ParseList(data)
	return GivenKey{Keys: keys, Source: source, Problem: KeyProblem(err)}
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
	// SuppliedBy is the setting through which Consul will fetch a key, if any.
	SuppliedBy, SuppliedFrom string
}

func decideKey(f Facts) Key {
	c, onDisk := f.Config, f.Disk.V.Keyring
	k := Key{Configured: f.OwnKey}
	switch encrypt := c.Encrypt; {
	case encrypt.Unknown:
		k.Configured = GivenKey{Source: encrypt.Source, Unknown: true}
	case encrypt.V.IsSet():
		key, err := keyring.Parse(encrypt.V.Reveal())
		k.Configured = GivenKey{Keys: []keyring.Key{key}, Source: encrypt.Source, Problem: KeyProblem(err)}
	case encrypt.IsSet():
		k.Configured = GivenKey{}
	}
	switch {
	case len(onDisk.V) > 0:
		k.Ring, k.Source, k.FromKeyring, k.Known = onDisk.V, datadir.LANKeyring(c.DataDir.V), true, true
	case !onDisk.Known() || k.Configured.Problem != nil || k.Configured.Unknown:
	case k.Configured.Usable():
		k.Ring, k.Source, k.Known = k.Configured.Keys, k.Configured.Source, true
	case c.AutoConfig.V:
		k.SuppliedBy, k.SuppliedFrom = "auto_config", c.AutoConfig.Source
	case c.Cloud.V != "":
		k.SuppliedBy, k.SuppliedFrom = "cloud", c.Cloud.Source
	default:
		k.Known = !c.Incomplete()
	}
	return k
}

// Gossip returns a client that speaks as the agent will.
func (l Local) Gossip() gossip.Client {
	return gossip.Client{Keys: l.Key.Ring, VerifyIncoming: l.Config.EncryptVerifyIncoming.V, VerifyOutgoing: l.Config.EncryptVerifyOutgoing.V}
}

// ChoosesKey reports whether the peers decide which of several keys is the primary.
func (k Key) ChoosesKey() bool { return !k.FromKeyring && len(k.Ring) > 1 }

// OnWAN returns lan as the server speaks in the WAN pool, which has a keyring of its own.
func (l Local) OnWAN(lan gossip.Client) gossip.Client {
	if ring := l.Disk.V.WANKeyring.V; len(ring) > 0 {
		lan.Keys = ring
	}
	lan.Source = "consul-init." + l.Config.Datacenter.V
	return lan
}
