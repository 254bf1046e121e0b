package agentconfig

import (
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/host/secret"
)

// Variable is a $(NAME), ${NAME} or $NAME that reached a setting as it was written.
type Variable struct {
	// Name is as written, less any default or arguments, which may be secret.
	Name string
	// Setting is the flag or key that holds it. Key is the config key, also for a flag.
	Setting, Key, Source string
	IsFlag               bool
	// Fatal means that Consul takes only a number or a boolean there.
	Fatal bool

	text secret.Text
}

func (c *Config) noteFlagVariables(flags Flags) {
	for _, flag := range flags {
		if flag.Name != "" && flag.Name != "hcl" && isFlagName(flag.Name) {
			name := "-" + flag.Name
			typed := isKnownFlag(flag.Name) && isNumberFlag(flag.Name) || slices.Contains(boolFlags, flag.Name)
			c.noteVariable(Variable{Setting: name, Key: keyOfFlag(flag.Name), Source: name, IsFlag: true, Fatal: typed}, flag.Value)
		}
	}
}

func (c *Config) noteVariable(v Variable, text string) {
	const mostVariables = 100
	if !strings.Contains(text, "$") || len(c.Variables) == mostVariables || slices.ContainsFunc(strings.Split(v.Key, "."), isForOthersToExpand) {
		return
	}
	v.Name, v.text = firstVariable(text, secret.IsNamedIn(v.Setting) || mayHoldSecret(text)), secret.New(text)
	if v.Name != "" && !slices.Contains(c.Variables, v) {
		c.Variables = append(c.Variables, v)
	}
}

// isForOthersToExpand is true for text that Consul hands to a shell, a proxy or a template.
func isForOthersToExpand(key string) bool {
	return hasWord("args scriptargs script handler body notes tags config config_entries claim_assertions dashboard_url_templates", key)
}

func (c *Config) dropOverriddenVariables(bindings []binding) {
	c.Variables = slices.DeleteFunc(c.Variables, func(v Variable) bool {
		i := slices.IndexFunc(bindings, func(b binding) bool { return b.key == v.Key })
		if i < 0 {
			return false
		}
		switch final := bindings[i].setting.(type) {
		case *Value[string]:
			return final.V != v.text.Reveal() || final.Source != v.Source
		case *Value[secret.Text]:
			return final.V != v.text || final.Source != v.Source
		}
		return false
	})
}

const (
	capitals    = "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"
	nameLetters = capitals + "abcdefghijklmnopqrstuvwxyz0123456789"
)

// firstVariable takes a bare $NAME only in capitals. In a secret, where a dollar
// may be chance, it must also be the whole text.
func firstVariable(text string, isSecret bool) string {
	for _, after := range strings.Split(text, "$")[1:] {
		opening, closing := "", ""
		if strings.HasPrefix(after, "(") {
			opening, closing = "(", ")"
		} else if strings.HasPrefix(after, "{") {
			opening, closing = "{", "}"
		}
		inside := after[len(opening):]
		rest := strings.TrimLeft(inside, nameLetters)
		name := inside[:len(inside)-len(rest)]
		switch {
		case name == "" || name[0] <= '9':
		case opening == "":
			if len(name) > 1 && name == strings.ToUpper(name) && (!isSecret || text == "$"+name) {
				return "$" + name
			}
		case strings.HasPrefix(rest, closing):
			return "$" + opening + name + closing
		case strings.Contains(rest, closing) && strings.ContainsRune(" :-.", rune(rest[0])):
			return "$" + opening + name + "…" + closing
		}
	}
	return ""
}
