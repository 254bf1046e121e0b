// Package finding is the one form in which every command reports what it found,
// with its stable codes and its text and JSON output.
package finding
