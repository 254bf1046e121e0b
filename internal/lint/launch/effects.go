package launch

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/lint/workload"
)

// affectFiles applies what a program does to files. It knows the few that the
// Helm chart uses; after any other, all that can be written is unknown.
func (t *tracer) affectFiles(p process, words []workload.Text) {
	args := words[1:]
	operands := slices.DeleteFunc(workload.Values(args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
	switch path.Base(words[0].Value) {
	case "echo", "printf", "cat", "sleep", "true", "false", ":", "[", "test", "chown", "chmod", "ls", "grep", "hostname",
		"nslookup", "getent", "ping", "nc", "trap", "ulimit", "umask", "wait", "date", "id":
	case "mkdir":
		for _, dir := range operands {
			t.files.mkdir(dir)
		}
	case "cp":
		if p.maybe || len(operands) != 2 || !t.copyFile(operands[0], operands[1]) {
			t.files.forgetWritable()
		}
	case "sed":
		inPlace := slices.ContainsFunc(args, func(arg workload.Text) bool {
			return strings.HasPrefix(arg.Value, "-") && strings.Contains(arg.Value, "i")
		})
		if inPlace && (len(operands) != 2 || !t.substitute(p, operands[0], operands[1])) {
			t.files.forgetWritable()
		}
	default:
		t.files.forgetWritable()
	}
}

func (t *tracer) copyFile(from, to string) bool {
	text, known := t.files.Text(from)
	if info, err := t.files.Stat(to); err == nil && info.IsDir() || strings.HasSuffix(to, "/") {
		to = path.Join(to, path.Base(from))
	}
	if known {
		t.files.write(to, text)
	}
	return known
}

// substitute applies a sed script of the form s|WORD|VALUE|g.
func (t *tracer) substitute(p process, script, file string) bool {
	text, known := t.files.Text(file)
	if !known || len(script) < 2 || script[0] != 's' {
		return false
	}
	parts := strings.Split(script[2:], script[1:2])
	if len(parts) != 3 || parts[0] == "" || parts[0] != regexp.QuoteMeta(parts[0]) || strings.ContainsAny(parts[1], `&\`) {
		return false
	}
	word, value, count := parts[0], parts[1], strings.Count(text.Value, parts[0])
	if p.maybe {
		value = workload.Unknown(word, text.At).Value
	}
	if parts[2] != "g" && count > 1 || len(text.Value)+count*len(value) > maxHostFile {
		return false
	}
	text.Value = strings.ReplaceAll(text.Value, word, value)
	t.files.write(file, text)
	return true
}
