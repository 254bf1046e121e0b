package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// build is a binary, and the files that must go wherever it goes.
type build struct {
	binary   []byte
	licenses []file
}

func buildFor(version, goos, goarch string) (build, error) {
	dir, err := os.MkdirTemp("", "dist")
	if err != nil {
		return build{}, err
	}
	defer os.RemoveAll(dir)

	path := filepath.Join(dir, "binary")
	cmd := exec.Command("sh", "packaging/build.sh", "-buildvcs=false", "-o", path)
	cmd.Env = append(os.Environ(), "VERSION="+version, "GOOS="+goos, "GOARCH="+goarch, "GOAMD64=v1", "GOARM64=v8.0")
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return build{}, fmt.Errorf("building for %s/%s: %w", goos, goarch, err)
	}
	binary, err := os.ReadFile(path)
	if err != nil {
		return build{}, err
	}

	// Each system links other modules, so each binary gets its own list.
	licenses, err := collectLicenses(path, version, filepath.Join(dir, "licenses"))
	if err != nil {
		return build{}, fmt.Errorf("collecting the licences for %s/%s: %w", goos, goarch, err)
	}
	return build{binary: binary, licenses: licenses}, nil
}

// collectLicenses runs the program that the Dockerfile runs too, and returns all that it has written to dir.
func collectLicenses(binary, version, dir string) ([]file, error) {
	cmd := exec.Command("go", "run", "./packaging/licenses", "-binary", binary, "-version", version, "-out", dir)
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, err
	}

	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []file
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		files = append(files, file{name: entry.Name(), mode: 0o644, data: data})
	}
	return files, nil
}
