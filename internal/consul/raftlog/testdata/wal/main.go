// This program makes the zip files here: a server's data directory as
// hashicorp/raft-wal leaves it at several points of its life. It is a module
// of its own, to keep raft out of the project's. Run it here with `go run .`.
package main

import (
	"archive/zip"
	"errors"
	"os"
	"path/filepath"

	"github.com/hashicorp/raft"
	wal "github.com/hashicorp/raft-wal"
)

func main() {
	record("new.zip", false)
	record("elected.zip", true)
	recordHistories()
}

func record(name string, elect bool) {
	dir := must(os.MkdirTemp("", "wal"))
	defer os.RemoveAll(dir)
	walDir := filepath.Join(dir, "raft", "wal")
	check(os.MkdirAll(walDir, 0o700))
	store := must(wal.Open(walDir, wal.WithSegmentSize(4096)))

	config := raft.DefaultConfig()
	config.LocalID = "server-0"
	addr, transport := raft.NewInmemTransport("")
	node := must(raft.NewRaft(config, &raft.MockFSM{}, store, store, raft.NewInmemSnapshotStore(), transport))
	if elect {
		check(node.BootstrapCluster(raft.Configuration{Servers: []raft.Server{{ID: config.LocalID, Address: addr}}}).Error())
		<-node.LeaderCh()
	}
	check(errors.Join(node.Shutdown().Error(), store.Close()))

	pack(name, dir)
}

func pack(name, dir string) {
	out := must(os.Create(name))
	archive := zip.NewWriter(out)
	check(errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), out.Close()))
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
