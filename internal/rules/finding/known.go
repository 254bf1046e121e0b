package finding

import (
	"bytes"
	"embed"
	"strconv"
)

// The declarations are the list, so that a new code cannot be left out of it.
//
//go:embed codes*.go
var declarations embed.FS

// Known reports whether some finding can have this code.
func (c Code) Known() bool {
	files, _ := declarations.ReadDir(".")
	for _, file := range files {
		if source, _ := declarations.ReadFile(file.Name()); bytes.Contains(source, []byte(" Code = "+strconv.Quote(string(c)))) {
			return true
		}
	}
	return false
}
