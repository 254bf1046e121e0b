package launch

import (
	"errors"
	"maps"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// maxSteps limits the commands that are followed in one container.
const maxSteps = 2000

// shell is one script being followed.
type shell struct {
	*tracer
	process
	source workload.Text
	// params are $0, $1 and so on.
	params    []workload.Text
	vars      map[string]workload.Text
	exported  map[string]bool
	functions map[string]*syntax.Stmt
	// done says that the branch has reached an exec or an exit.
	done bool
}

// shell follows `sh -c SCRIPT` and `sh FILE`.
func (t *tracer) shell(p process, args []workload.Text) {
	inline := false
	for ; len(args) > 0 && strings.IndexAny(args[0].Value, "-+") == 0; args = args[1:] {
		option := args[0].Value
		if !strings.HasPrefix(option, "--") && strings.Contains(option, "c") {
			inline = true
		}
		// -o takes the next argument, as in `-euo pipefail`.
		if strings.HasSuffix(option, "o") && len(args) > 1 {
			args = args[1:]
		}
	}
	switch {
	case len(args) == 0:
	case inline:
		t.interpret(p, args[0], args[1:])
	default:
		if text, known := t.files.Text(args[0].Value); known {
			t.interpret(p, text, args)
		} else {
			t.start(p, args)
		}
	}
}

// script follows a program if it is a shell script whose text is known, and reports whether it is.
func (t *tracer) script(p process, words []workload.Text) bool {
	text, known := t.files.Text(words[0].Value)
	firstLine, _, _ := strings.Cut(text.Value, "\n")
	if !known || !strings.HasPrefix(firstLine, "#!") || !strings.Contains(firstLine, "sh") {
		return false
	}
	t.interpret(p, text, words)
	return true
}

func (t *tracer) interpret(p process, source workload.Text, params []workload.Text) {
	s := &shell{
		tracer:    t,
		process:   p,
		params:    params,
		vars:      map[string]workload.Text{},
		exported:  map[string]bool{},
		functions: map[string]*syntax.Stmt{},
	}
	for name, value := range p.env.Vars {
		s.vars[name] = value
		s.exported[name] = true
	}
	s.read(source)
}

func (s *shell) read(source workload.Text) {
	if len(source.Value) > workload.MaxValue {
		s.giveUp(source, 1, "it is longer than 128 KiB")
		return
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(source.Value), "")
	if err != nil {
		// The parser's own message may quote the script.
		problem, _ := errors.AsType[syntax.ParseError](err)
		s.giveUp(source, int(problem.Pos.Line()), "its syntax is not understood here")
		return
	}

	s.scripts = append(s.scripts, source.Value)
	outer := s.source
	s.source = source
	s.run(file.Stmts)
	s.source = outer
}

// giveUp is for a script that cannot be followed. It warns only if the script may start an agent.
func (s *shell) giveUp(source workload.Text, line int, why string) {
	s.files.markWritableUnknown()
	if strings.Contains(source.Value, "consul") && strings.Contains(source.Value, "agent") {
		s.report(source.Locate(line, ""), finding.Warn(finding.InputInvalid,
			"Try it with sh -n. An agent that it starts was not checked.", "the shell script cannot be read: %s", why))
	}
}

func (s *shell) run(statements []*syntax.Stmt) {
	for _, statement := range statements {
		s.statement(statement)
	}
}

// outcome is whether a command succeeds.
type outcome int

const (
	unknownOutcome outcome = iota
	succeeds
	fails
)

func outcomeOf(success bool) outcome {
	if success {
		return succeeds
	}
	return fails
}

func (s *shell) statement(statement *syntax.Stmt) outcome {
	s.steps++
	if s.done || s.steps > maxSteps {
		return unknownOutcome
	}
	result := s.command(statement.Cmd)
	s.redirect(statement)
	if statement.Negated && result != unknownOutcome {
		return outcomeOf(result == fails)
	}
	return result
}

func (s *shell) command(command syntax.Command) outcome {
	switch c := command.(type) {
	case *syntax.CallExpr:
		return s.call(c)
	case *syntax.DeclClause:
		s.declare(c)
	case *syntax.BinaryCmd:
		return s.binary(c)
	case *syntax.Block:
		s.run(c.Stmts)
	case *syntax.Subshell:
		s.followBranch(func() { s.run(c.Stmts) })
	case *syntax.IfClause:
		s.ifClause(c)
	case *syntax.WhileClause:
		s.run(c.Cond)
		s.followBranch(func() { s.run(c.Do) })
	case *syntax.ForClause:
		s.forClause(c)
	case *syntax.CaseClause:
		for _, item := range c.Items {
			s.followBranch(func() { s.run(item.Stmts) })
		}
	case *syntax.FuncDecl:
		if c.Name != nil {
			s.functions[c.Name.Value] = c.Body
		}
	}
	return unknownOutcome
}

// followBranch follows a branch that may not be taken. What it assigns is known
// inside it, and unknown afterwards.
func (s *shell) followBranch(branch func()) {
	before := *s
	before.vars = maps.Clone(s.vars)

	s.maybe = true
	branch()

	// What follows a branch that ends the script is reached only if the branch is not taken.
	if s.done {
		s.vars = before.vars
		s.params = before.params
	}
	for name, value := range s.vars {
		if old, set := before.vars[name]; !set || old.Value != value.Value {
			s.vars[name] = workload.Unknown(name, value.At)
		}
	}
	if len(s.params) != len(before.params) {
		s.params = []workload.Text{{}, workload.Unknown("arguments", s.source.At)}
	}
	s.maybe = before.maybe
	s.done = before.done
}

// binary follows two commands that are joined by &&, || or a pipe.
func (s *shell) binary(c *syntax.BinaryCmd) outcome {
	left := s.statement(c.X)
	switch {
	case c.Op != syntax.AndStmt && c.Op != syntax.OrStmt:
		s.statement(c.Y)
	case left == unknownOutcome:
		s.followBranch(func() { s.statement(c.Y) })
	case c.Op == syntax.AndStmt && left == succeeds, c.Op == syntax.OrStmt && left == fails:
		return s.statement(c.Y)
	default:
		return left
	}
	return unknownOutcome
}

func (s *shell) ifClause(c *syntax.IfClause) {
	if c == nil {
		return
	}
	// An else has no condition.
	condition := succeeds
	for _, statement := range c.Cond {
		condition = s.statement(statement)
	}
	switch condition {
	case succeeds:
		s.run(c.Then)
	case fails:
		s.ifClause(c.Else)
	case unknownOutcome:
		s.followBranch(func() { s.run(c.Then) })
		s.followBranch(func() { s.ifClause(c.Else) })
	}
}

func (s *shell) forClause(c *syntax.ForClause) {
	loop, overWords := c.Loop.(*syntax.WordIter)
	if !overWords {
		s.followBranch(func() { s.run(c.Do) })
		return
	}
	for _, item := range s.fields(loop.Items) {
		s.vars[loop.Name.Value] = item
		if item.IsUnknown() {
			s.followBranch(func() { s.run(c.Do) })
		} else {
			s.run(c.Do)
		}
	}
}
