package launch

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// maxWords limits the arguments of one command.
const maxWords = 1000

// expansion is the expansion of one word, and the variables as it sees them.
type expansion struct {
	*shell
	at workload.Place
	// last is the last value that was put in.
	last workload.Text
	// unset is the last variable that had no value.
	unset string
	// sawUnknown says that the result depends on something that is not known.
	sawUnknown bool
	// size counts the bytes that were put in.
	size int
}

func (s *shell) placeOf(node syntax.Node) workload.Place {
	from := min(int(node.Pos().Offset()), len(s.source.Value))
	to := min(int(node.End().Offset()), len(s.source.Value))
	return s.source.Locate(int(node.Pos().Line()), s.source.Value[from:max(from, to)])
}

func (s *shell) expansion(word *syntax.Word) (*expansion, *expand.Config) {
	e := &expansion{shell: s, at: s.placeOf(word)}
	return e, &expand.Config{
		Env:       e,
		CmdSubst:  e.substitution,
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return e.use(workload.Unknown("command", e.at)), nil },
	}
}

// fields expands the words of a command into its arguments.
func (s *shell) fields(words []*syntax.Word) (texts []workload.Text) {
	for _, word := range words {
		if isAllParams(word) {
			texts = append(texts, s.params[min(1, len(s.params)):]...)
			continue
		}
		e, config := s.expansion(word)
		values, err := expand.Fields(config, e.withoutReplaceAll(word))
		s.steps += len(values) / 100 // a long expansion counts toward maxSteps too
		if err != nil || len(texts)+len(values) > maxWords {
			return append(texts, workload.Unknown("arguments", e.at))
		}
		for _, value := range values {
			texts = append(texts, e.result(value, len(values) == 1))
		}

		isEmptyFlag := len(values) == 1 && strings.HasPrefix(values[0], "-") && strings.HasSuffix(values[0], "=")
		if isEmptyFlag && e.unset != "" {
			s.report(e.at, finding.Warn(finding.UnexpandedVariable, "Define it in the container's env.",
				"%s is not set, so %s has no value", e.unset, strings.TrimSuffix(values[0], "=")))
		}
	}
	return texts[:min(len(texts), maxWords)]
}

// withoutReplaceAll leaves ${A//B/C} unknown, as it can square a value's length in one step.
func (e *expansion) withoutReplaceAll(word *syntax.Word) *syntax.Word {
	for node := range syntax.Preorder(word) {
		if param, ok := node.(*syntax.ParamExp); ok && param.Repl != nil && param.Repl.All {
			return &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: workload.Unknown("expression", e.at).Value}}}
		}
	}
	return word
}

// isAllParams recognises "$@", whose words keep their own places.
func isAllParams(word *syntax.Word) bool {
	quoted, _ := word.Parts[0].(*syntax.DblQuoted)
	if len(word.Parts) != 1 || quoted == nil || len(quoted.Parts) != 1 {
		return false
	}
	param, _ := quoted.Parts[0].(*syntax.ParamExp)
	return param != nil && param.Param != nil && param.Param.Value == "@" && param.Slice == nil
}

// literal expands a word that is not split into fields, such as the value of an assignment.
func (s *shell) literal(word *syntax.Word) workload.Text {
	if word == nil {
		return workload.Text{At: s.source.At}
	}
	e, config := s.expansion(word)
	value, err := expand.Literal(config, e.withoutReplaceAll(word))
	e.sawUnknown = e.sawUnknown || err != nil
	return e.result(value, true)
}

// document expands a here-document.
func (s *shell) document(r *syntax.Redirect) workload.Text {
	e, config := s.expansion(r.Hdoc)
	value, err := expand.Document(config, e.withoutReplaceAll(r.Hdoc))
	// A quoted delimiter turns expansion off.
	if delimiter := r.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
		value = r.Hdoc.Lit()
	}
	e.sawUnknown = e.sawUnknown || err != nil
	e.last = workload.Text{} // the document keeps its own place, whatever was put in
	text := e.result(value, true)
	text.Verbatim = s.source.Verbatim
	return text
}

// result gives an expanded value its place. whole says that it is all that the word expands to.
// What is computed from an unknown value, as in $((N + 1)), stays unknown.
func (e *expansion) result(value string, whole bool) workload.Text {
	text := workload.Text{At: e.at}.Expanded(value, e.last)
	if whole && e.sawUnknown && !text.IsUnknown() {
		text = workload.Unknown("expression", e.at)
		if flag, _, found := strings.Cut(value, "="); found && strings.HasPrefix(flag, "-") {
			text.Value = flag + "=" + text.Value
		}
	}
	return text
}

// use notes that a value is put into the word, and returns its text.
func (e *expansion) use(value workload.Text) string {
	e.size += len(value.Value)
	if e.size > 4*workload.MaxValue {
		value = workload.Unknown("too-long", e.at)
	}
	e.last = value
	e.sawUnknown = e.sawUnknown || value.IsUnknown()
	return value.Value
}

// substitution stands for $(COMMAND). Its value is unknown, unless the command is one whose output is known.
func (e *expansion) substitution(w io.Writer, c *syntax.CmdSubst) error {
	value := workload.Unknown("command", e.at)
	e.steps++
	if len(c.Stmts) == 1 && e.steps <= maxSteps {
		call, _ := c.Stmts[0].Cmd.(*syntax.CallExpr)
		if text, known := e.output(c.Stmts[0]); known {
			value = text
			value.Value = strings.TrimRight(text.Value, "\n")
		} else if call != nil && len(call.Args) == 1 && isUpperCaseName(call.Args[0].Lit()) && !c.Backquotes {
			// It was meant as a $(NAME) of Kubernetes, which leaves a name that is not set as it is.
			e.report(e.at, finding.Fail(finding.UnexpandedVariable, "Define it in the container's env.",
				"$(%s) is not in the container's env, so the shell takes it for a command", call.Args[0].Lit()))
		}
	}
	_, err := io.WriteString(w, e.use(value))
	return err
}

// Get implements expand.Environ.
func (e *expansion) Get(name string) expand.Variable {
	value, set := e.vars[name]
	switch {
	case name == "IFS":
		return expand.Variable{Set: set, Kind: expand.String, Str: value.Value}
	case name == "PWD":
		// Every expansion asks for it, so it must not count as a value that was put in.
		return expand.Variable{Set: true, Kind: expand.String, Str: e.files.dir}
	case set:
	case name == "@" || name == "*":
		var list []string
		for _, param := range e.params[min(1, len(e.params)):] {
			list = append(list, e.use(param))
		}
		return expand.Variable{Set: true, Kind: expand.Indexed, List: list}
	default:
		value, set = e.unassigned(name)
	}

	if !set {
		e.unset = name
		return expand.Variable{}
	}
	return expand.Variable{Set: true, Kind: expand.String, Str: e.use(value)}
}

// unassigned returns the value of a name that neither the script nor the input has assigned.
func (e *expansion) unassigned(name string) (workload.Text, bool) {
	if index, err := strconv.Atoi(name); err == nil {
		if index < 0 || index >= len(e.params) {
			return workload.Text{}, false
		}
		return e.params[index], true
	}

	imageMaySet := e.image != stockImage
	shellMaySet := !workload.IsName(name) ||
		slices.Contains([]string{"HOME", "HOSTNAME", "PATH", "RANDOM", "UID", "USER"}, name)
	if imageMaySet || shellMaySet {
		return workload.Unknown(name, e.at), true
	}
	return workload.Env{Incomplete: e.env.Incomplete}.Lookup(name, e.at)
}

// Each implements expand.Environ. Only ${!PREFIX*} would need it.
func (e *expansion) Each(func(string, expand.Variable) bool) { e.sawUnknown = true }

// Set implements expand.WriteEnviron, for ${NAME:=VALUE}.
func (e *expansion) Set(name string, v expand.Variable) error {
	if v.Kind != expand.String {
		return errors.ErrUnsupported
	}
	e.vars[name] = workload.Text{At: e.at}.Expanded(v.Str, workload.Text{})
	return nil
}
