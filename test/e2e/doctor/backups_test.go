//go:build linux

package doctor

import (
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/consul-init/consul-init/test/e2e"
)

// fileContents is the content of files. Raft's log and its snapshots hold keys and values as plain text.
type fileContents [][]byte

func (e fileContents) hold(text string) bool {
	return slices.ContainsFunc(e, func(content []byte) bool { return bytes.Contains(content, []byte(text)) })
}

// backups reads all that matches pattern in the data directory, and unpacks snapshots.
func backups(p *e2e.Pod, pattern string) (e fileContents) {
	roots, err := filepath.Glob(filepath.Join(p.DataDir, pattern))
	e2e.Must(p.T, err)
	for _, root := range roots {
		e2e.Must(p.T, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := os.ReadFile(path)
			if err == nil && filepath.Ext(path) == ".snap" {
				var unpacked io.Reader
				unpacked, err = gzip.NewReader(bytes.NewReader(content))
				if err == nil {
					content, err = io.ReadAll(unpacked)
				}
			}
			e = append(e, content)
			return err
		}))
	}
	return e
}
