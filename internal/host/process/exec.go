package process

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/secret"
)

// Find looks a command up as a shell would, with a shell's exit codes.
func Find(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err == nil || errors.Is(err, exec.ErrDot) {
		return path, nil
	}
	if secret.ShowPath(name) != name {
		return "", exit.Errorf(exit.NotFound, "Make each word of the command an argument of its own.", "the command's first argument is not the name of a program")
	}
	if errors.Is(err, exec.ErrNotFound) {
		for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil && !info.IsDir() {
				return "", cannotExecute(filepath.Join(dir, name), fs.ErrPermission)
			}
		}
	}
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		where := " on the PATH"
		if strings.Contains(name, "/") {
			where = ""
		}
		return "", exit.Errorf(exit.NotFound, "Install it, use an image that has it, or give its full path.", "%q was not found%s", name, where)
	}
	return "", cannotExecute(name, errors.Unwrap(err))
}

// Exec replaces this process with argv: same PID, same signals. It returns only
// on failure, or if ctx has ended.
func Exec(ctx context.Context, argv []string) error {
	path, err := Find(argv[0])
	if err != nil {
		return err
	}
	if err := stopWatching(ctx); err != nil {
		return err
	}
	keepDeathSignal()
	return cannotExecute(path, syscall.Exec(path, argv, os.Environ()))
}

func cannotExecute(path string, err error) error {
	return exit.Errorf(exit.CannotExecute, "It must be an executable file for this platform, on a mount that allows exec.",
		"cannot execute %s: %v", path, err)
}
