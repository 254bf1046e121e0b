package keyring

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// ParseList is ParseFile for a file that may hold several keys, one to a line or
// as a JSON list. It returns each key once, in the file's order.
func ParseList(data []byte) ([]Key, error) {
	// This comes first, since a single key may be wrapped over several lines.
	single, singleErr := ParseFile(data)
	if singleErr == nil {
		return []Key{single}, nil
	}
	if isRaw(string(data)) {
		return nil, singleErr
	}

	text := strings.TrimSpace(fileText(data))
	if strings.HasPrefix(text, "[") {
		return parseJSONList(text)
	}
	lines := nonBlankLines(text)
	if len(lines) < 2 {
		return nil, singleErr
	}
	return parseEntries(lines)
}

func parseJSONList(text string) ([]Key, error) {
	var entries []string
	if err := json.Unmarshal([]byte(text), &entries); err != nil || len(entries) == 0 {
		return nil, &Problem{
			Cause: "the key file is not a JSON list of keys",
			Fix:   `Write it as ["KEY", "KEY"], or put one key on each line.`,
		}
	}
	return parseEntries(entries)
}

// parseEntries returns each key once, or the problem of the first entry that is no key.
func parseEntries(entries []string) ([]Key, error) {
	var keys []Key
	for i, entry := range entries {
		entry = strings.TrimSpace(entry)
		key, ok := decode(entry)
		if !ok {
			problem := diagnose(entry)
			problem.Cause = fmt.Sprintf("entry %d of %d: %s", i+1, len(entries), problem.Cause)
			return nil, problem
		}
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

func nonBlankLines(text string) []string {
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	return slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" })
}
