//go:build linux

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/consul-init/consul-init/bootstrap"
	"github.com/consul-init/consul-init/internal/host/safefile"
)

// Path resolves name against the node's working directory.
func (n *Node) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(n.Dir, name)
}

// WriteFile takes a path relative to the node's working directory, and returns it in full.
func (n *Node) WriteFile(name, content string) string {
	n.T.Helper()
	path := n.Path(name)
	Must(n.T, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)))
	return path
}

// WithFiles writes files, which maps each path to its content.
func (n *Node) WithFiles(files map[string]string) *Node {
	for name, content := range files {
		n.WriteFile(name, content)
	}
	return n
}

// WithProductUUID gives the node a host ID of its own. Without one, all nodes share the test machine's.
func (n *Node) WithProductUUID(id string) *Node {
	n.WriteFile("sys/class/dmi/id/product_uuid", id+"\n")
	n.Env = append(n.Env, "HOST_SYS="+n.Path("sys"))
	return n
}

// ReadFile takes a path relative to the node's working directory.
func (n *Node) ReadFile(name string) string {
	n.T.Helper()
	data, err := os.ReadFile(n.Path(name))
	Must(n.T, err)
	return string(data)
}

// ListFiles lists all below the node's directory, with sizes and times.
func (n *Node) ListFiles() (list []string) {
	n.T.Helper()
	Must(n.T, filepath.WalkDir(n.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			list = append(list, fmt.Sprint(path, info.Size(), info.ModTime(), info.Mode()))
		}
		return err
	}))
	return list
}

// Owner returns the user ID and the group ID of a file.
func (n *Node) Owner(name string) [2]int {
	n.T.Helper()
	info, err := os.Stat(n.Path(name))
	Must(n.T, err)
	uid, gid := safefile.Owner(info)
	return [2]int{uid, gid}
}

// Mount puts a tmpfs at name, for this host alone.
func (n *Node) Mount(name string, flags uintptr, options string) {
	n.T.Helper()
	Must(n.T, os.MkdirAll(n.Path(name), 0o755))
	Must(n.T, n.Do(func() error { return syscall.Mount("tmpfs", n.Path(name), "tmpfs", flags, options) }))
}

// ConfigPath is where consul-init writes the config that it generates.
func (n *Node) ConfigPath() string { return filepath.Join(n.DataDir, "consul-init", "agent.json") }

// GeneratedConfig reads the file at ConfigPath.
func (n *Node) GeneratedConfig() (config bootstrap.Config) {
	n.T.Helper()
	Must(n.T, json.Unmarshal([]byte(n.ReadFile(n.ConfigPath())), &config))
	return config
}
