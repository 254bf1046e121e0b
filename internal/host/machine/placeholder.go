package machine

import "strings"

// These marks are ordinary text to JSON, HCL and a shell, and are in no real setting.
const placeholderOpen, placeholderClose = "⟦", "⟧"

// Placeholder stands for a value that only the cluster knows, in an argument, a
// variable or a file. Messages show it as what, which must hold no quote or secret.
func Placeholder(what string) string { return placeholderOpen + what + placeholderClose }

// HasPlaceholder reports whether some of text is unknown.
func HasPlaceholder(text string) bool { return strings.Contains(text, placeholderOpen) }
