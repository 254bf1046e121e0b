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

// Part is one JSON config. If Data is nil, it is the JSON file at Source.
// Otherwise Data is the JSON form of Source, which is an HCL file or flags.
type Part struct {
	Source string
	Data   []byte
}

// AsJSON converts the settings for `consul validate`, which takes no agent flags,
// and only one format for all configs that have no extension.
func (c *Config) AsJSON(files machine.Files) (Export, error) {
	if c.Incomplete() {
		return Export{}, errors.New("some of the config is left for the agent to read")
	}

	var export Export
	for _, file := range c.files {
		data, err := files.ReadFile(file.path, maxFileSize)
		if err != nil {
			return export, err
		}
		if err := export.addDocument(document{source: file.path, format: file.format, data: data}); err != nil {
			return export, err
		}
	}

	// Consul merges list flags before the files. Adding them after changes only the order of a list's entries.
	if err := export.add("the flags", flagsAsTree(c.flags)); err != nil {
		return export, err
	}

	for _, flag := range c.flags {
		if flag.Name != "hcl" {
			continue
		}
		if err := export.addDocument(hclFragment(flag)); err != nil {
			return export, err
		}
	}
	return export, nil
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
	e.Parts = append(e.Parts, Part{Source: source, Data: data})
	return err
}

// noteSecrets collects what Hide must remove: each secret as it is, and as %q escapes it.
func (e *Export) noteSecrets(root tree) {
	const shortestSecret = 4
	eachText("", root, func(key, text string) {
		isSecret := isSecretKey(key) || mayHoldSecret(text)
		if isSecret && len(text) >= shortestSecret {
			quoted := strconv.Quote(text)
			e.secrets = append(e.secrets, text, quoted[1:len(quoted)-1])
		}
	})
}

// isSecretKey reports whether a config key's value may be a secret, whatever it looks like.
func isSecretKey(key string) bool {
	if strings.Contains(key, "header") { // an HTTP header may carry credentials
		return true
	}
	return secret.MentionsSecret(key) && !strings.HasSuffix(key, "_file")
}

// Hide takes the settings' secrets out of what Consul has said of them.
func (e Export) Hide(text string) string {
	// The longest goes first, since one secret may hold another.
	longestFirst := func(a, b string) int { return len(b) - len(a) }
	for _, hidden := range slices.SortedFunc(slices.Values(e.secrets), longestFirst) {
		text = strings.ReplaceAll(text, hidden, secret.Redacted)
	}
	return text
}

// flagsAsTree returns the config that says what the flags say.
func flagsAsTree(flags Flags) tree {
	root := tree{}
	for _, flag := range flags {
		key := keyOfFlag(flag.Name)
		if key == "" {
			continue
		}

		block := root
		if parent, child, nested := strings.Cut(key, "."); nested {
			block = blockOf(root, parent)
			key = child
		}
		switch {
		case flag.Name == "node-meta":
			name, value, _ := strings.Cut(flag.Value, ":")
			blockOf(root, "node_meta")[name] = value
		case isListFlag(flag.Name):
			list, _ := block[key].([]any)
			block[key] = append(list, flag.Value)
		default:
			block[key] = typedValue(flag)
		}
	}
	return root
}

// typedValue returns a flag's value as the number or boolean that its key takes.
// A value that does not parse stays a string, for Consul to refuse.
func typedValue(flag Flag) any {
	if number, err := strconv.Atoi(flag.Value); err == nil && isNumberFlag(flag.Name) {
		return number
	}
	if truth, err := strconv.ParseBool(flag.Value); err == nil && isBoolFlag(flag.Name) {
		return truth
	}
	return flag.Value
}

// blockOf returns the top-level block of that name, and adds it if it is missing.
func blockOf(root tree, name string) tree {
	block, exists := root[name].(tree)
	if !exists {
		block = tree{}
		root[name] = block
	}
	return block
}
