package bootstrap

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/consul-init/consul-init/internal/agentconfig"
	"github.com/consul-init/consul-init/internal/safefile"
	"github.com/consul-init/consul-init/keyring"
)

const (
	keyVariable    = "CONSUL_INIT_GOSSIP_KEY"
	maxKeyFileSize = 64 << 10
)

// givenKey is a key as the user gave it, to Consul or to consul-init.
type givenKey struct {
	key keyring.Key
	// source is empty if none was given.
	source  string
	problem *keyring.Problem
}

func (k givenKey) usable() bool { return k.source != "" && k.problem == nil }

// loadOwnKey reads the key that goes into the generated config.
func loadOwnKey(opts Options) givenKey {
	var fromVariable givenKey
	if opts.GossipKey != nil && strings.TrimSpace(*opts.GossipKey) != "" {
		fromVariable = parseOwnKey([]byte(*opts.GossipKey), keyVariable)
	}
	if opts.GossipKeyFile == "" {
		return fromVariable
	}
	k := readKeyFile(opts.GossipKeyFile)
	if k.usable() && fromVariable.source != "" && fromVariable.key != k.key {
		k.problem = &keyring.Problem{Cause: keyVariable + " holds another key than the key file", Fix: "Give only one of them."}
	}
	return k
}

func readKeyFile(path string) givenKey {
	data, err := safefile.Read(path, maxKeyFileSize)
	if err == nil {
		return parseOwnKey(data, path)
	}
	problem := &keyring.Problem{Cause: err.Error(), Fix: "Give a regular file that holds one key and that this user can read, or set " + keyVariable + "."}
	if errors.Is(err, fs.ErrNotExist) {
		// The key itself may have been given in place of its path.
		problem.Cause = "the key file " + agentconfig.ShowPath(path) + " does not exist"
	}
	return givenKey{source: "--gossip-key-file", problem: problem}
}

func parseOwnKey(data []byte, source string) givenKey {
	key, err := keyring.ParseFile(data)
	return givenKey{key: key, source: source, problem: keyProblem(err)}
}

func keyProblem(err error) *keyring.Problem {
	problem, _ := errors.AsType[*keyring.Problem](err)
	return problem
}

// configuredKey is Consul's encrypt setting once the generated config is added.
// Any value of the user's, even an empty one, beats ours.
func (a *agent) configuredKey() givenKey {
	encrypt := a.config.Encrypt
	switch {
	case !encrypt.IsSet():
		return a.ownKey
	case encrypt.V == "":
		return givenKey{}
	}
	key, err := keyring.Parse(encrypt.V)
	return givenKey{key: key, source: encrypt.Source, problem: keyProblem(err)}
}

// gossipKeys returns the keys that Consul will really use, primary first.
func (a *agent) gossipKeys() (keys []keyring.Key, known bool) {
	switch configured := a.configuredKey(); {
	case len(a.disk.keyring) > 0:
		return a.disk.keyring, true
	case a.disk.keyringErr != nil || configured.problem != nil:
		return nil, false
	case configured.usable():
		return []keyring.Key{configured.key}, true
	}
	return nil, !a.config.AutoConfig.V && !a.config.Incomplete()
}
