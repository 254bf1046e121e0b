//go:build linux

package e2e

import (
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// evidence is the content of files. Raft's log and its snapshots hold keys and values as plain text.
type evidence [][]byte

func (e evidence) hold(text string) bool {
	return slices.ContainsFunc(e, func(content []byte) bool { return bytes.Contains(content, []byte(text)) })
}

// backups reads all that matches pattern in the data directory, and unpacks snapshots.
func (p *patient) backups(pattern string) (e evidence) {
	roots, err := filepath.Glob(filepath.Join(p.data, pattern))
	must(p.w.t, err)
	for _, root := range roots {
		must(p.w.t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := os.ReadFile(path)
			if err == nil && filepath.Ext(path) == ".snap" {
				var unpacked io.Reader
				if unpacked, err = gzip.NewReader(bytes.NewReader(content)); err == nil {
					content, err = io.ReadAll(unpacked)
				}
			}
			e = append(e, content)
			return err
		}))
	}
	return e
}
