package bootstrap

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/agentconfig"
	"github.com/consul-init/consul-init/internal/datadir"
	"github.com/consul-init/consul-init/internal/exit"
	"github.com/consul-init/consul-init/internal/safefile"
)

var defaultOut = filepath.Join(safefile.OwnDir, "agent.json")

// output is where the generated config goes.
type output struct {
	// path is empty when there is neither --out nor a data directory.
	path string
	// alreadyPassed is set when the user's own arguments name it, as they do
	// when an initContainer and the agent share one list.
	alreadyPassed bool
}

// loadConfig reads the user's settings, and never the generated config among them.
func loadConfig(args []string, out string) (*agentconfig.Config, output, error) {
	// The default path depends on data_dir, so at first only its end is known.
	var skipped []string
	config := agentconfig.Load(args, func(path string) bool {
		generated := samePath(path, out) || out == "" && strings.HasSuffix(filepath.Clean(path), defaultOut)
		if generated {
			skipped = append(skipped, path)
		}
		return generated
	})
	o := output{path: out}
	if out == "" && config.DataDir.V != "" {
		o.path = filepath.Join(config.DataDir.V, defaultOut)
	}
	isOut := func(path string) bool { return samePath(path, o.path) }
	if slices.ContainsFunc(skipped, func(path string) bool { return !isOut(path) }) {
		config = agentconfig.Load(args, isOut)
	}
	o.alreadyPassed = slices.ContainsFunc(skipped, isOut)

	for _, dir := range config.ConfigDirs {
		if o.path != "" && samePath(dir, filepath.Dir(o.path)) {
			return nil, o, exit.Errorf(exit.Usage, "Give --out a path outside every -config-dir: there it would override your files.",
				"the generated config %s lies in the -config-dir %s", o.path, dir)
		}
	}
	if o.alreadyPassed && holdsUserSettings(o.path) {
		return nil, o, exit.Errorf(exit.Usage, "Give --out a path of its own.", "--out would overwrite your -config-file %s", o.path)
	}
	return config, o, nil
}

func samePath(a, b string) bool {
	if a == "" || b == "" {
		return false
	}
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(infoA, infoB)
	}
	a, errA = filepath.Abs(a)
	b, errB = filepath.Abs(b)
	return errA == nil && errB == nil && a == b
}

func holdsUserSettings(path string) bool {
	data, err := safefile.Read(path, 8<<20)
	if err != nil || !json.Valid(data) {
		return false
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(new(Config)) != nil
}

// unwritable foresees a failure to write, which need not wait for the gate.
func (o output) unwritable() *exit.Error {
	dir, info, err := safefile.NearestExisting(filepath.Dir(o.path))
	switch {
	case err != nil:
	case !info.IsDir():
		return exit.Errorf(exit.CannotWrite, "Give --out a path in a directory.", "cannot write %s: %s is not a directory", o.path, dir)
	default:
		err = datadir.Writable(dir)
	}
	if err != nil {
		return exit.Errorf(exit.CannotWrite, "Make "+dir+" writable, or give --out another path.", "cannot write %s: %v", o.path, err)
	}
	return nil
}
