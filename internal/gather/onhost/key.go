package onhost

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/keyring"
)

const maxKeyFileSize = 64 << 10

// readOwnKey reads the key that was given to consul-init, by its variable or in a file.
func readOwnKey(files machine.Files, r agent.Request) agent.GivenKey {
	var fromVariable agent.GivenKey
	if r.GossipKey != nil && strings.TrimSpace(r.GossipKey.Reveal()) != "" {
		fromVariable = parseOwnKey([]byte(r.GossipKey.Reveal()), agent.KeyVariable)
	}
	if r.GossipKeyFile == "" {
		return fromVariable
	}

	fromFile := readKeyFile(files, r.GossipKeyFile)
	variableIsKnown := fromVariable.Source != "" && !fromVariable.Unknown
	if fromFile.Usable() && variableIsKnown && !slices.Equal(fromVariable.Keys, fromFile.Keys) {
		fromFile.Problem = &keyring.Problem{
			Cause: agent.KeyVariable + " holds another key than the key file",
			Fix:   "Give only one of them.",
		}
	}
	return fromFile
}

func readKeyFile(files machine.Files, path string) agent.GivenKey {
	data, err := files.ReadFile(path, maxKeyFileSize)
	switch {
	case machine.AsUnknown(err) != nil || machine.HasPlaceholder(path):
		return agent.GivenKey{Source: path, Unknown: true}
	case err == nil:
		return parseOwnKey(data, path)
	}

	problem := &keyring.Problem{
		Cause: err.Error(),
		Fix:   "Give a regular file that holds the key and that this user can read, or set " + agent.KeyVariable + ".",
	}
	// The key itself may have been given in place of its path, and the error would repeat it.
	shown := secret.ShowPath(path)
	if errors.Is(err, fs.ErrNotExist) || shown != path {
		problem.Cause = "the key file " + shown + " does not exist"
	}
	return agent.GivenKey{Source: "--gossip-key-file", Problem: problem}
}

func parseOwnKey(data []byte, source string) agent.GivenKey {
	if machine.HasPlaceholder(string(data)) {
		return agent.GivenKey{Source: source, Unknown: true}
	}
	keys, err := keyring.ParseList(data)
	return agent.GivenKey{Keys: keys, Source: source, Problem: agent.KeyProblem(err)}
}
