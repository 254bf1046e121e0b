package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime/debug"
	"strings"
)

// component is a module, or Go's own runtime and standard library.
type component struct {
	name, version string
	// sum is the module's hash, as in go.sum. Go itself has none.
	sum string
	// source is the address of an archive with exactly the code that was compiled.
	source string
	licensing
}

// linkedInto returns Go, and then each module that a build names.
func linkedInto(build *debug.BuildInfo) ([]component, error) {
	toolchain, err := goComponent(build.GoVersion)
	if err != nil {
		return nil, err
	}
	components := []component{toolchain}
	for _, dependency := range build.Deps {
		module, err := moduleComponent(cmp.Or(dependency.Replace, dependency))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", dependency.Path, err)
		}
		components = append(components, module)
	}
	return components, nil
}

func goComponent(builtWith string) (component, error) {
	var env struct{ GOROOT, GOVERSION string }
	if err := askGo(&env, "env", "-json", "GOROOT", "GOVERSION"); err != nil {
		return component{}, err
	}
	if env.GOVERSION != builtWith {
		return component{}, fmt.Errorf("the binary was built with %s, but this is %s: build it again", builtWith, env.GOVERSION)
	}
	// Below its root, Go has the licences of its own tools. The libraries that it vendors share its licence.
	terms, err := readLicensing(os.DirFS(env.GOROOT), rootOnly)
	if err != nil {
		return component{}, fmt.Errorf("the Go in %s: %w", env.GOROOT, err)
	}

	release, _, _ := strings.Cut(builtWith, " ") // experiments may follow
	return component{
		name:      "stdlib",
		version:   strings.TrimPrefix(release, "go"),
		source:    "https://go.dev/dl/" + release + ".src.tar.gz",
		licensing: terms,
	}, nil
}

func moduleComponent(module *debug.Module) (component, error) {
	if module.Sum == "" {
		return component{}, fmt.Errorf("it was built from %s and not from the module cache, so its source has no address", module.Path)
	}
	var cached struct{ Dir, Sum string }
	if err := askGo(&cached, "mod", "download", "-json", module.Path+"@"+module.Version); err != nil {
		return component{}, err
	}
	if cached.Sum != module.Sum {
		return component{}, fmt.Errorf("the module cache has %s, but the binary was built from %s", cached.Sum, module.Sum)
	}
	terms, err := readLicensing(os.DirFS(cached.Dir), wholeTree)
	if err != nil {
		return component{}, err
	}

	return component{
		name:      module.Path,
		version:   module.Version,
		sum:       module.Sum,
		source:    "https://proxy.golang.org/" + escapeCapitals(module.Path+"/@v/"+module.Version) + ".zip",
		licensing: terms,
	}, nil
}

var capital = regexp.MustCompile(`[A-Z]`)

// escapeCapitals follows the protocol of module proxies, which write "!a" for "A".
func escapeCapitals(path string) string {
	return strings.ToLower(capital.ReplaceAllString(path, "!$0"))
}

// askGo runs the go command, and decodes the JSON that it prints.
func askGo[T any](answer *T, args ...string) error {
	cmd := exec.Command("go", args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("go %s: %w\n%s", strings.Join(args, " "), err, out)
	}
	return json.Unmarshal(out, answer)
}
