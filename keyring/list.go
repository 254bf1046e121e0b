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
	whole, err := ParseFile(data)
	if err == nil {
		return []Key{whole}, nil
	}
	text := strings.TrimSpace(fileText(data))
	entries := lines(text)
	switch {
	case isRaw(string(data)):
		return nil, err
	case strings.HasPrefix(text, "["):
		if entries = nil; json.Unmarshal([]byte(text), &entries) != nil || len(entries) == 0 {
			return nil, &Problem{Cause: "the key file is not a JSON list of keys", Fix: `Write it as ["KEY", "KEY"], or put one key on each line.`}
		}
	case len(entries) < 2:
		return nil, err
	}
	var keys []Key
	for i, entry := range entries {
		key, ok := decode(strings.TrimSpace(entry))
		if !ok {
			problem := diagnose(strings.TrimSpace(entry))
			problem.Cause = fmt.Sprintf("entry %d of %d: %s", i+1, len(entries), problem.Cause)
			return nil, problem
		}
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

func lines(text string) []string {
	all := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	return slices.DeleteFunc(all, func(line string) bool { return strings.TrimSpace(line) == "" })
}
