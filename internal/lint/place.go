package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// placeOfFinding finds the line for an ordinary check's finding, which names
// only a flag or a file. Its message tells the rest.
func (m *member) placeOfFinding(f finding.Finding) workload.Place {
	var number int
	_, err := fmt.Sscanf(f.Message, "argument %d after", &number)
	if err == nil && number > 0 && number <= len(m.launch.Args) {
		return m.launch.Args[number-1].At
	}
	if _, err := fmt.Sscanf(f.Message, "line %d:", &number); err == nil {
		if text, known := m.brokenText(f); known {
			return placeOfLine(text, number)
		}
	}
	return m.placeOf(f.Source, cluesIn(f)...)
}

// brokenText returns the file, or the value of -hcl, in which a finding names a line.
func (m *member) brokenText(f finding.Finding) (workload.Text, bool) {
	if f.Source != "-hcl" {
		return m.launch.Files.Text(f.Source)
	}
	isThisFault := func(p agentconfig.Problem) bool { return p.Cause == f.Message }
	for _, text := range flagValues(m.launch.Args, f.Source) {
		if slices.ContainsFunc(agentconfig.Validate(f.Source, "hcl", []byte(text.Value)), isThisFault) {
			return text, true
		}
	}
	return workload.Text{}, false
}

// cluesIn returns the words by which a finding's setting can be found, best first: what the
// message quotes, then its words that look like keys, paths or variables, then its check's usual key.
func cluesIn(f finding.Finding) []string {
	var clues []string
	for i, part := range strings.Split(f.Message, `"`) {
		isQuoted := i%2 == 1
		if isQuoted && part != "" {
			clues = append(clues, part)
		}
	}
	for field := range strings.FieldsSeq(f.Message) {
		word := strings.Trim(field, `",.:;`)
		if strings.ContainsAny(word, "_/$") {
			clues = append(clues, lastKey(word), word)
		}
	}
	return append(clues, clueOfCheck(f.Check))
}

func clueOfCheck(check string) string {
	switch check {
	case "gossip-key":
		return "encrypt"
	case "bootstrap":
		return "bootstrap"
	case "peers":
		return "_join"
	case "node-id":
		return "node_id"
	}
	return ""
}

// lastKey returns the end of a dotted setting, such as serf_lan of ports.serf_lan.
func lastKey(setting string) string { return setting[strings.LastIndexByte(setting, '.')+1:] }

// isFlag reports whether a setting's source is a flag, which no file can override.
func isFlag(source string) bool { return strings.HasPrefix(source, "-") }

// placeOf returns where a source sets a value: a flag of Consul's or of ours, a
// variable or a file. clues choose among its lines.
func (m *member) placeOf(source string, clues ...string) workload.Place {
	a := m.launch
	var texts []workload.Text
	variable, isVariable := a.Env.Vars[source]
	switch {
	case source == "":
	case isVariable:
		texts = append(texts, variable)
	case strings.HasPrefix(source, "--"):
		texts = m.ownFlag(source)
	case isFlag(source):
		texts = flagValues(a.Args, source)
	case source == "the command line":
		texts = slices.Concat(a.Args, []workload.Text{{At: a.At}})
	default:
		if text, known := a.Files.Text(source); known {
			texts = append(texts, text)
		} else if mount, found := a.Files.MountOf(source); found && strings.HasPrefix(source, "/") {
			return mount.At
		}
	}

	// Of several values the last one counts, so the search runs backward.
	for _, clue := range clues {
		for _, text := range slices.Backward(texts) {
			if line := lineWith(text.Value, clue); line > 0 {
				return cmp.Or(placeOfLine(text, line), a.At)
			}
		}
	}
	if len(texts) == 0 {
		return a.At
	}
	return cmp.Or(texts[len(texts)-1].At, a.At)
}

// lineWith returns the number of the first line that holds clue, or 0.
// It passes over comments, of which a packaged config has one for each setting.
func lineWith(text, clue string) int {
	if clue == "" {
		return 0
	}
	number := 0
	for raw := range strings.Lines(text) {
		number++
		line := strings.TrimSpace(raw)
		isComment := strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//")
		if !isComment && strings.Contains(line, clue) {
			return number
		}
	}
	return 0
}

func placeOfLine(text workload.Text, line int) workload.Place {
	lines := strings.Split(strings.TrimRight(text.Value, "\n"), "\n")
	line = max(1, min(line, len(lines)))
	return text.Locate(line, strings.TrimSpace(lines[line-1]))
}

// flagValues returns each value that args give to a flag, with its place.
func flagValues(args []workload.Text, flag string) (values []workload.Text) {
	for i, arg := range args {
		name, value, inline := strings.Cut(arg.Value, "=")
		if !strings.HasPrefix(name, "-") || strings.TrimLeft(name, "-") != strings.TrimLeft(flag, "-") {
			continue
		}
		arg.Value = value
		if !inline && i+1 < len(args) && !strings.HasPrefix(args[i+1].Value, "-") {
			arg = args[i+1]
		}
		values = append(values, arg)
	}
	return values
}

// ownFlag returns the values of one of consul-init's flags, or else its variable.
func (m *member) ownFlag(flag string) []workload.Text {
	values := flagValues(m.launch.InitArgs, flag)
	variable := "CONSUL_INIT_" + strings.ToUpper(strings.ReplaceAll(strings.TrimPrefix(flag, "--"), "-", "_"))
	if value, set := m.launch.Env.Vars[variable]; set && len(values) == 0 {
		return []workload.Text{value}
	}
	return values
}

// placeOfOwnFlag returns the place of the first of consul-init's flags that a message names.
func (m *member) placeOfOwnFlag(message string) workload.Place {
	for word := range strings.FieldsSeq(message) {
		if strings.HasPrefix(word, "-") {
			name := strings.TrimLeft(strings.TrimRight(word, ":,"), "-")
			return m.placeOf("--" + name)
		}
	}
	return m.launch.At
}

// atSetting puts a finding at the line of a setting.
func (m *member) atSetting(setting agentconfig.Value[string], key string, f finding.Finding) finding.Finding {
	return m.at(m.placeOf(setting.Source, key), f)
}

// advertisedAt is where the address is set that the agent advertises.
func (m *member) advertisedAt() workload.Place {
	if m.Config.Advertise.V != "" {
		return m.placeOf(m.Config.Advertise.Source, "advertise_addr")
	}
	return m.placeOf(m.Config.Bind.Source, "bind_addr")
}

// at puts a finding at a place, under the name of this member's workload.
func (m *member) at(place workload.Place, f finding.Finding) finding.Finding {
	return place.Mark(f).About(m.workload.Subject)
}
