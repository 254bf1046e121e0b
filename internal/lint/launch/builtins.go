package launch

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/consul-init/consul-init/internal/lint/workload"
)

// call follows a simple command: assignments, a function, a builtin or a program.
func (s *shell) call(c *syntax.CallExpr) outcome {
	words := s.fields(c.Args)
	if len(words) == 0 {
		for _, assign := range c.Assigns {
			s.assign(assign)
		}
		return succeeds
	}

	args := words[1:]
	switch name := words[0].Value; {
	case s.functions[name] != nil:
		s.callFunction(s.functions[name], words)
	case name == "[" || name == "test":
		return evaluateTest(args)
	case name == "exit":
		s.done = true
	case name == "cd" && len(args) == 1:
		s.files.dir = s.files.abs(args[0].Value)
	case name == "set":
		if i := slices.Index(workload.Values(args), "--"); i >= 0 {
			s.params = slices.Concat([]workload.Text{{}}, args[i+1:])
		}
	case name == "shift" && len(s.params) > 1:
		s.params = s.params[1:]
	case name == "unset":
		for _, arg := range args {
			delete(s.vars, arg.Value)
		}
	case name == "read":
		for _, arg := range skipOptions(args) {
			s.vars[arg.Value] = workload.Unknown(arg.Value, arg.At)
		}
	case name == "." || name == "source" || name == "eval":
		s.include(name, args)
	default:
		s.start(s.child(c.Assigns), words)
		s.done = name == "exec" && len(args) > 0
		if name == "true" || name == "false" {
			return outcomeOf(name == "true")
		}
		return unknownOutcome
	}
	return succeeds
}

// child returns what a program that the script starts inherits, with the assignments in front of its name.
func (s *shell) child(assigns []*syntax.Assign) process {
	p := s.process
	p.env.Vars = map[string]workload.Text{}
	for name, value := range s.vars {
		if s.exported[name] {
			p.env.Vars[name] = value
		}
	}
	for _, assign := range assigns {
		p.env.Vars[assign.Name.Value] = s.literal(assign.Value)
	}
	return p
}

func (s *shell) callFunction(body *syntax.Stmt, words []workload.Text) {
	s.depth++
	if s.depth <= maxDepth {
		params := s.params
		s.params = words
		s.statement(body)
		s.params = params
	}
	s.depth--
}

// include follows `. FILE` and `eval TEXT`.
func (s *shell) include(builtin string, args []workload.Text) {
	if len(args) == 0 {
		return
	}
	text := workload.Text{Value: strings.Join(workload.Values(args), " "), At: args[0].At}
	known := !args[0].StartsUnknown()
	if builtin != "eval" {
		text, known = s.files.Text(args[0].Value)
	}

	s.depth++
	if known && s.depth <= maxDepth {
		s.read(text)
	} else {
		s.env.Incomplete = true // what cannot be read may set any variable
	}
	s.depth--
}

func (s *shell) assign(a *syntax.Assign) {
	name := a.Name.Value
	value := s.literal(a.Value)
	switch {
	case a.Array != nil || a.Index != nil:
		value = workload.Unknown(name, s.placeOf(a))
	case a.Append:
		value = value.Expanded(s.vars[name].Value+value.Value, workload.Text{})
	}
	s.vars[name] = value
}

// declare follows `export`, `local`, `readonly` and their like.
func (s *shell) declare(c *syntax.DeclClause) {
	for _, a := range c.Args {
		if a.Name == nil {
			// It is an option, or export $(cat FILE).
			s.env.Incomplete = s.env.Incomplete || s.literal(a.Value).IsUnknown()
			continue
		}
		if !a.Naked {
			s.assign(a)
		}
		s.exported[a.Name.Value] = s.exported[a.Name.Value] || c.Variant.Value == "export"
	}
}

// evaluateTest evaluates the string comparisons of `[`.
func evaluateTest(args []workload.Text) outcome {
	if slices.ContainsFunc(args, workload.Text.IsUnknown) {
		return unknownOutcome
	}
	words := slices.DeleteFunc(workload.Values(args), func(word string) bool { return word == "]" })
	switch {
	case len(words) < 2:
		return outcomeOf(strings.Join(words, "") != "")
	case len(words) == 2 && words[0] == "-n":
		return outcomeOf(words[1] != "")
	case len(words) == 2 && words[0] == "-z":
		return outcomeOf(words[1] == "")
	case len(words) == 3 && slices.Contains([]string{"=", "=="}, words[1]):
		return outcomeOf(words[0] == words[2])
	case len(words) == 3 && words[1] == "!=":
		return outcomeOf(words[0] != words[2])
	}
	return unknownOutcome
}

// redirect records a file that a command writes. Its content is known after
// `cat <<EOF` and after `echo`.
func (s *shell) redirect(statement *syntax.Stmt) {
	for _, r := range statement.Redirs {
		if r.Op != syntax.RdrOut && r.Op != syntax.AppOut && r.Op != syntax.RdrAll && r.Op != syntax.AppAll {
			continue
		}
		target := s.literal(r.Word)
		text, known := s.output(statement)
		switch {
		case strings.HasPrefix(target.Value, "/dev/"): // no file is written
		case target.IsUnknown():
			s.files.markWritableUnknown()
		case known && r.Op == syntax.RdrOut && r.N == nil && !s.maybe:
			s.files.write(target.Value, text)
		default:
			s.files.markUnknown(target.Value, changedByScript)
		}
	}
}

// output returns what a command prints, if that is known.
func (s *shell) output(statement *syntax.Stmt) (workload.Text, bool) {
	c, isCall := statement.Cmd.(*syntax.CallExpr)
	if !isCall || len(c.Args) == 0 {
		return workload.Text{}, false
	}
	switch program := c.Args[0].Lit(); {
	case program == "echo":
		args := s.fields(c.Args[1:])
		line := strings.Join(workload.Values(args), " ") + "\n"
		text := workload.Text{At: s.placeOf(c)}.Expanded(line, workload.Text{})
		// Shells differ in what echo makes of options and backslashes.
		return text, !strings.HasPrefix(text.Value, "-") && !strings.Contains(text.Value, `\`)
	case program == "cat" && len(c.Args) == 2:
		return s.files.Text(s.literal(c.Args[1]).Value)
	case program == "cat" && len(c.Args) == 1:
		for _, r := range statement.Redirs {
			if r.Hdoc != nil {
				return s.document(r), true
			}
		}
	}
	return workload.Text{}, false
}
