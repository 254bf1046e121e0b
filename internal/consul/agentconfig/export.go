package agentconfig

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/secret"
)

// Export is the agent's settings as JSON configs, in the order in which Consul merges them.
type Export struct {
	Parts   []Part
	secrets []string
}

// Part is a JSON file at Source, or else the Data that stands for Source.
type Part struct {
	Source string
	Data   []byte
}

// AsJSON is for `consul validate`, which takes no agent flags, and only one
// format for all configs that have no extension.
func (c *Config) AsJSON(files machine.Files) (e Export, err error) {
	if c.Incomplete() {
		return e, errors.New("some of the config is left for the agent to read")
	}
	for _, file := range c.files {
		data, err := files.ReadFile(file.path, maxFileSize)
		if err == nil {
			err = e.addDocument(document{file.path, file.format, data})
		}
		if err != nil {
			return e, err
		}
	}
	// The place of the list flags, before the files, changes only the order of entries.
	if err := e.add("the flags", flagsAsTree(c.flags)); err != nil {
		return e, err
	}
	for _, flag := range c.flags {
		if flag.Name == "hcl" {
			if err := e.addDocument(document{"-hcl", "hcl", []byte(flag.Value)}); err != nil {
				return e, err
			}
		}
	}
	return e, nil
}

func (e *Export) addDocument(d document) error {
	root, problems := d.parse()
	switch {
	case len(problems) > 0:
		return errors.New(d.source + " has changed")
	case root == nil:
		return nil
	case d.format == "json":
		e.noteSecrets(root)
		e.Parts = append(e.Parts, Part{Source: d.source})
		return nil
	}
	return e.add(d.source, root)
}

func (e *Export) add(source string, root tree) error {
	data, err := json.Marshal(root)
	e.noteSecrets(root)
	e.Parts = append(e.Parts, Part{source, data})
	return err
}

func (e *Export) noteSecrets(root tree) {
	const shortest = 4
	eachText("", root, func(key, text string) {
		isSecret := secret.IsNamedIn(key) && !strings.HasSuffix(key, "_file") || strings.Contains(key, "header") || mayHoldSecret(text)
		if isSecret && len(text) >= shortest {
			quoted := strconv.Quote(text)
			e.secrets = append(e.secrets, text, quoted[1:len(quoted)-1])
		}
	})
}

// Hide takes the settings' secrets out of what Consul has said of them.
func (e Export) Hide(text string) string {
	// The longest first, since one may hold another.
	for _, hidden := range slices.SortedFunc(slices.Values(e.secrets), func(a, b string) int { return len(b) - len(a) }) {
		text = strings.ReplaceAll(text, hidden, secret.Redacted)
	}
	return text
}

func flagsAsTree(flags Flags) tree {
	root := tree{}
	for _, flag := range flags {
		key, value := keyOfFlag(flag.Name), flag.Value
		if flag.Name == "node-meta" {
			key, value, _ = strings.Cut(value, ":")
			blockOf(root, "node_meta")[key] = value
			continue
		}
		block := root
		if parent, child, nested := strings.Cut(key, "."); nested {
			block, key = blockOf(root, parent), child
		}
		number, notNumber := strconv.Atoi(value)
		truth, notBool := strconv.ParseBool(value)
		switch {
		case key == "":
		case isListFlag(flag.Name):
			list, _ := block[key].([]any)
			block[key] = append(list, value)
		case isNumberFlag(flag.Name) && notNumber == nil:
			block[key] = number
		case slices.Contains(boolFlags, flag.Name) && notBool == nil:
			block[key] = truth
		default:
			block[key] = value
		}
	}
	return root
}

func blockOf(root tree, name string) tree {
	block, exists := root[name].(tree)
	if !exists {
		block = tree{}
		root[name] = block
	}
	return block
}
