package keyring

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// ParseRing parses a keyring file such as serf/local.keyring. The first key is
// the primary, with which the agent encrypts. Its error is a *Problem.
func ParseRing(data []byte) ([]Key, error) {
	const restore = "Restore it by copying the file from a healthy agent, " +
		"or remove it and start with the cluster's current key."
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, &Problem{Cause: "the keyring is empty", Fix: restore}
	}
	var texts []string
	if err := json.Unmarshal(data, &texts); err != nil {
		return nil, &Problem{Cause: "the keyring is cut short or is not a JSON list of keys", Fix: restore}
	}
	if len(texts) == 0 {
		return nil, &Problem{Cause: "the keyring lists no key", Fix: restore}
	}

	keys := make([]Key, len(texts))
	for i, text := range texts {
		key, err := Parse(text)
		if err != nil {
			return nil, &Problem{Cause: fmt.Sprintf("entry %d of the keyring is bad: %v", i+1, err), Fix: restore}
		}
		keys[i] = key
	}
	return keys, nil
}
