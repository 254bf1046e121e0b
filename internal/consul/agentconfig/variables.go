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

	// text is the setting's whole value, by which an override is noticed.
	text secret.Text
}

func (c *Config) noteFlagVariables(flags Flags) {
	for _, flag := range flags {
		if flag.Name == "hcl" || !isFlagName(flag.Name) {
			continue
		}
		takesNumber := isKnownFlag(flag.Name) && isNumberFlag(flag.Name)
		variable := Variable{
			Setting: "-" + flag.Name,
			Key:     keyOfFlag(flag.Name),
			Source:  "-" + flag.Name,
			IsFlag:  true,
			Fatal:   takesNumber || isBoolFlag(flag.Name),
		}
		c.noteVariable(variable, flag.Value)
	}
}

// noteVariable records the first variable in a setting's text, if there is one. v says which setting that is.
func (c *Config) noteVariable(v Variable, text string) {
	const maxVariables = 100
	if !strings.Contains(text, "$") || len(c.Variables) == maxVariables {
		return
	}
	if slices.ContainsFunc(strings.Split(v.Key, "."), isForOthersToExpand) {
		return
	}

	isSecret := secret.MentionsSecret(v.Setting) || mayHoldSecret(text)
	v.Name = firstVariable(text, isSecret)
	v.text = secret.New(text)
	if v.Name != "" && !slices.Contains(c.Variables, v) {
		c.Variables = append(c.Variables, v)
	}
}

// isForOthersToExpand is true for text that Consul hands to a shell, a proxy or a template.
func isForOthersToExpand(key string) bool {
	return hasWord(`args scriptargs script handler body notes tags config config_entries claim_assertions
		dashboard_url_templates`, key)
}

// dropOverriddenVariables forgets each variable whose setting a later flag or file has replaced.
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

const nameLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz0123456789"

// firstVariable returns the first $(NAME), ${NAME} or $NAME in text, or nothing.
func firstVariable(text string, isSecret bool) string {
	for _, after := range strings.Split(text, "$")[1:] {
		var variable string
		switch {
		case strings.HasPrefix(after, "("):
			variable = bracketedVariable(after[1:], "(", ")")
		case strings.HasPrefix(after, "{"):
			variable = bracketedVariable(after[1:], "{", "}")
		default:
			variable = bareVariable(after)
			// A secret may hold a dollar sign of its own, so there a bare $NAME must be the whole text.
			if isSecret && variable != text {
				continue
			}
		}
		if variable != "" {
			return variable
		}
	}
	return ""
}

// bracketedVariable reads what follows $( or ${. It writes … for a default or arguments, which may be secret.
func bracketedVariable(inside, opening, closing string) string {
	name, rest := cutVariableName(inside)
	switch {
	case name == "":
		return ""
	case strings.HasPrefix(rest, closing):
		return "$" + opening + name + closing
	case strings.Contains(rest, closing) && strings.ContainsRune(" :-.", rune(rest[0])):
		return "$" + opening + name + "…" + closing
	}
	return ""
}

// bareVariable reads what follows a lone $. Only a name of several characters, in capitals, counts.
func bareVariable(after string) string {
	name, _ := cutVariableName(after)
	if len(name) < 2 || name != strings.ToUpper(name) {
		return ""
	}
	return "$" + name
}

// cutVariableName returns the name at the start of text, if there is one. No name starts with a digit.
func cutVariableName(text string) (name, rest string) {
	rest = strings.TrimLeft(text, nameLetters)
	name = strings.TrimSuffix(text, rest)
	if name == "" || name[0] <= '9' {
		return "", text
	}
	return name, rest
}
