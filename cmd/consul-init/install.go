package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/safefile"
)

type installCommand struct {
	Dir string `arg:"" help:"Directory that gets the file consul-init."`
}

func (c *installCommand) Run(call *invocation) error {
	if c.Dir == "" {
		return exit.Errorf(exit.Usage, "Give a directory.", "the directory to install into is empty")
	}
	target := filepath.Join(c.Dir, "consul-init")
	self, err := os.Executable()
	var binary []byte
	if err == nil {
		binary, err = os.ReadFile(self)
	}
	if err == nil {
		err = safefile.Public(0o755).Write(target, binary)
	}
	// Another install at the same moment takes this one's temp file for a leftover.
	if errors.Is(err, fs.ErrNotExist) && binary != nil {
		err = safefile.Public(0o755).Write(target, binary)
	}
	if err != nil {
		return exit.Errorf(exit.CannotWrite, "Mount a writable volume there, such as an emptyDir.", "cannot install %s: %v", target, err)
	}
	call.log.Info("installed", "path", target)
	return nil
}
