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
	if secret.ShowPath(name) != name { // it may be a whole command line, and hold a secret
		return "", exit.Errorf(exit.NotFound, "Make each word of the command an argument of its own.",
			"the command's first argument is not the name of a program")
	}

	switch {
	case errors.Is(err, exec.ErrNotFound):
		// LookPath passes over a file that is not executable, where a shell names it.
		if file, found := anyFileOnPath(name); found {
			return "", cannotExecute(file, fs.ErrPermission)
		}
		return "", notFound(name)
	case errors.Is(err, fs.ErrNotExist):
		return "", notFound(name)
	}
	return "", cannotExecute(name, errors.Unwrap(err))
}

// anyFileOnPath returns the first file of that name on the PATH, executable or not.
func anyFileOnPath(name string) (string, bool) {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return path, true
		}
	}
	return "", false
}

func notFound(name string) error {
	where := " on the PATH"
	if strings.Contains(name, "/") {
		where = ""
	}
	return exit.Errorf(exit.NotFound, "Install it, use an image that has it, or give its full path.",
		"%q was not found%s", name, where)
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
	err = syscall.Exec(path, argv, os.Environ())
	return cannotExecute(path, err)
}

func cannotExecute(path string, err error) error {
	return exit.Errorf(exit.CannotExecute, "It must be an executable file for this platform, on a mount that allows exec.",
		"cannot execute %s: %v", path, err)
}
