package workload

import "strings"

// Env is a container's variables.
type Env struct {
	Vars map[string]Text
	// Incomplete says that a source that is not in the input may set others.
	Incomplete bool
}

// Lookup returns a variable that is used at a place. One that only the cluster
// may set counts as set, and unknown.
func (e Env) Lookup(name string, at Place) (Text, bool) {
	if value, set := e.Vars[name]; set {
		return value, true
	}
	// Kubernetes gives every pod variables with the addresses of the Services in its namespace.
	ofService := strings.HasSuffix(name, "_SERVICE_HOST") || ContainsAny(name, "_SERVICE_PORT", "_PORT_")
	mayBeSet := e.Incomplete || ofService
	if IsName(name) && mayBeSet {
		return Unknown(name, at), true
	}
	return Text{}, false
}

// NameLength returns the length of the variable name that text starts with.
func NameLength(text string) int {
	for i, r := range text {
		isLower := 'a' <= r && r <= 'z'
		isUpper := 'A' <= r && r <= 'Z'
		isLaterDigit := i > 0 && '0' <= r && r <= '9'
		if r != '_' && !isLower && !isUpper && !isLaterDigit {
			return i
		}
	}
	return len(text)
}

// IsName reports whether text is a variable's name.
func IsName(text string) bool { return text != "" && NameLength(text) == len(text) }
