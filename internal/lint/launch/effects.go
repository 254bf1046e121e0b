package launch

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/lint/workload"
)

// applyToFiles applies what a program does to files. It knows the few that the
// Helm chart uses; after any other, all that can be written is unknown.
func (t *tracer) applyToFiles(p process, words []workload.Text) {
	args := words[1:]
	operands := slices.DeleteFunc(workload.Values(args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
	switch path.Base(words[0].Value) {
	case "echo", "printf", "cat", "sleep", "true", "false", ":", "[", "test", "chown", "chmod", "ls", "grep", "hostname",
		"nslookup", "getent", "ping", "nc", "trap", "ulimit", "umask", "wait", "date", "id":
		// These change no file's content.
	case "mkdir":
		for _, dir := range operands {
			t.files.mkdir(dir)
		}
	case "cp":
		if p.maybe || len(operands) != 2 || !t.copyFile(operands[0], operands[1]) {
			t.files.markWritableUnknown()
		}
	case "sed":
		inPlace := slices.ContainsFunc(args, func(arg workload.Text) bool {
			return strings.HasPrefix(arg.Value, "-") && strings.Contains(arg.Value, "i")
		})
		if !inPlace {
			return
		}
		if len(operands) != 2 || !t.applySed(p, operands[0], operands[1]) {
			t.files.markWritableUnknown()
		}
	default:
		t.files.markWritableUnknown()
	}
}

// copyFile applies `cp FROM TO`, and reports whether the content is known.
func (t *tracer) copyFile(from, to string) bool {
	text, known := t.files.Text(from)
	info, err := t.files.Stat(to)
	isDir := err == nil && info.IsDir()
	if isDir || strings.HasSuffix(to, "/") {
		to = path.Join(to, path.Base(from))
	}
	if known {
		t.files.write(to, text)
	}
	return known
}

// applySed applies a sed script of the form s|WORD|VALUE|g. It returns false for any other script.
func (t *tracer) applySed(p process, script, file string) bool {
	text, known := t.files.Text(file)
	if !known || len(script) < 2 || script[0] != 's' {
		return false
	}
	parts := strings.Split(script[2:], script[1:2])
	if len(parts) != 3 {
		return false
	}
	word := parts[0]
	value := parts[1]
	isGlobal := parts[2] == "g"
	isPlainText := word != "" && word == regexp.QuoteMeta(word) && !strings.ContainsAny(value, `&\`)
	if !isPlainText {
		return false
	}

	if p.maybe {
		value = workload.Unknown(word, text.At).Value
	}
	count := strings.Count(text.Value, word)
	if !isGlobal && count > 1 {
		return false
	}
	if len(text.Value)+count*len(value) > maxHostFile {
		return false
	}
	text.Value = strings.ReplaceAll(text.Value, word, value)
	t.files.write(file, text)
	return true
}
