package compose

import (
	"strings"

	"github.com/consul-init/consul-init/internal/lint/workload"
)

// variables looks a name up for interpolation.
type variables func(name string) (workload.Text, bool)

// orElse returns variables that look in fallback for a name which vars lacks.
func (vars variables) orElse(fallback map[string]workload.Text) variables {
	return func(name string) (workload.Text, bool) {
		if value, set := vars(name); set {
			return value, true
		}
		value, set := fallback[name]
		return value, set
	}
}

// interpolate replaces $NAME and ${NAME}, with the operators that Compose has.
// A name with no value and no default is unknown: it is set where the file is run.
func (vars variables) interpolate(text workload.Text) workload.Text {
	if !strings.Contains(text.Value, "$") {
		return text
	}
	return text.Expanded(vars.substitute(text.Value, 0))
}

// maxNesting limits defaults within defaults, as in ${A:-${B:-x}}.
const maxNesting = 20

// substitute returns the expanded text, and the last value that it put in.
func (vars variables) substitute(rest string, depth int) (string, workload.Text) {
	var out strings.Builder
	var last workload.Text
	for out.Len() <= workload.MaxValue {
		before, after, found := strings.Cut(rest, "$")
		out.WriteString(before)
		if !found {
			break
		}

		n := workload.NameLength(after)
		expression, tail := after[:n], after[n:]
		if end := closingBrace(after); end > 0 {
			expression, tail = after[1:end], after[end+1:]
		}
		if workload.NameLength(expression) == 0 {
			out.WriteByte('$')
			rest = strings.TrimPrefix(after, "$")
			continue
		}
		last = vars.evaluate(expression, depth)
		out.WriteString(last.Value)
		rest = tail
	}
	return out.String(), last
}

// closingBrace returns the index of the brace that closes the one at text's start.
func closingBrace(text string) int {
	open := 0
	for i := range len(text) {
		switch text[i] {
		case '{':
			open++
		case '}':
			open--
		}
		if open <= 0 {
			return i
		}
	}
	return 0
}

// evaluate returns the value of NAME, or of NAME with an operator and its word, such as NAME:-default.
func (vars variables) evaluate(expression string, depth int) workload.Text {
	n := workload.NameLength(expression)
	value, set := vars(expression[:n])
	operator, emptyIsUnset := strings.CutPrefix(expression[n:], ":")
	given := set
	if emptyIsUnset && value.Value == "" {
		given = false
	}

	isDefault := strings.HasPrefix(operator, "-")
	isAlternative := strings.HasPrefix(operator, "+")
	switch {
	case depth > maxNesting: // left unknown
	case isDefault && !given, isAlternative && given:
		word, _ := vars.substitute(operator[1:], depth+1)
		return workload.Text{Value: word}
	case isAlternative:
		return workload.Text{}
	case given:
		return value
	}
	return workload.Unknown(expression[:n], workload.Place{})
}

// projectVariables returns the variables of the environment, and behind them those of the .env file.
func projectVariables(dotenvPath string, lookupEnv func(string) (string, bool)) variables {
	shell := variables(func(name string) (workload.Text, bool) {
		value, set := lookupEnv(name)
		return workload.Text{Value: value}, set
	})
	file, _ := readFile(dotenvPath) // the file is optional
	return shell.orElse(parseDotenv(file, shell))
}
