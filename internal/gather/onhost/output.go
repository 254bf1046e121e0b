package onhost

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/safefile"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

const maxGeneratedSize = 8 << 20

func defaultOut(dataDir string) string { return filepath.Join(dataDir, safefile.OwnDir, "agent.json") }

// loadConfig reads the user's settings, and finds the place of the generated config. The user's
// arguments may name that file, which is then left out. out is the value of --out.
func loadConfig(m machine.Machine, args []string, out string) (*agentconfig.Config, agent.Output) {
	// The default path depends on data_dir, so at first only its end is known.
	var leftOut []string
	config := agentconfig.Load(m, args, func(path string) bool {
		looksLikeDefault := out == "" && strings.HasSuffix(filepath.Clean(path), defaultOut(""))
		if !looksLikeDefault && !m.Files.Same(path, out) {
			return false
		}
		leftOut = append(leftOut, path)
		return true
	})

	output := agent.Output{Path: out}
	switch dir := config.DataDir.V; {
	case dir != "":
		output.Path = cmp.Or(out, defaultOut(dir))
		output.IsDefault = m.Files.Same(output.Path, defaultOut(dir))
	case out == "" && len(leftOut) > 0:
		// A -dev agent has no data directory, yet its container may pass the usual file.
		output = agent.Output{Path: leftOut[0], IsDefault: true}
	}

	isOutput := func(path string) bool { return m.Files.Same(path, output.Path) }
	guessedWrong := slices.ContainsFunc(leftOut, func(path string) bool { return !isOutput(path) })
	if guessedWrong {
		config = agentconfig.Load(m, args, isOutput)
	}
	output.AlreadyPassed = slices.ContainsFunc(leftOut, isOutput)
	return config, output
}

func refuseOutputInConfigDir(files machine.Files, out agent.Output, config *agentconfig.Config) error {
	for _, dir := range config.ConfigDirs {
		if out.Path != "" && files.Same(dir, filepath.Dir(out.Path)) {
			return exit.Errorf(exit.Usage, "Give --out a path outside every -config-dir: there it would override your files.",
				"the generated config %s lies in the -config-dir %s", out.Path, dir)
		}
	}
	return nil
}

// needsPrivateOutput is true of a -dev agent that is to get a key, and has no data directory to keep it in.
func needsPrivateOutput(f agent.Facts) bool {
	return f.PassThrough && f.Out.Path == "" && f.OwnKey.Source != "" && !f.Request.StartsLater
}

// privateOutput has a random name, so that nobody can put a file there first.
func privateOutput(tempDir string) agent.Output {
	dir := filepath.Join(tempDir, "consul-init-"+strings.ToLower(rand.Text()))
	return agent.Output{Path: filepath.Join(dir, "agent.json"), IsDefault: true}
}

// readOutput adds what is at the generated config's path now, and whether that can be written.
func readOutput(disk machine.Disk, out agent.Output) agent.Output {
	if out.Path == "" {
		return out
	}
	data, err := disk.ReadFile(out.Path, maxGeneratedSize)
	switch {
	case machine.AsUnknown(err) != nil:
		return out
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		// There is no old file.
	case err != nil:
		out.Old = &agent.OldOutput{Settings: agent.Fact[agent.Generated]{Err: err}}
	default:
		out.Old = &agent.OldOutput{
			Data:     data,
			Settings: agent.FactOf(parseGenerated(data)),
			Recorded: !out.IsDefault && isRecorded(disk, out.Path, data),
		}
	}
	// The final dot makes a file in the directory's place an error.
	if blocked := blockedAt(disk, filepath.Dir(out.Path)+"/."); blocked != nil {
		out.Unwritable = fmt.Errorf("%s: %w", filepath.Clean(blocked.Path), bareError(blocked.Err))
	}
	return out
}

func parseGenerated(data []byte) (agent.Generated, error) {
	if len(data) == 0 {
		return agent.Generated{}, nil
	}
	if !json.Valid(data) {
		return agent.Generated{}, errors.New("it is not JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	var settings agent.Generated
	if decoder.Decode(&settings) != nil {
		return agent.Generated{}, agent.ErrForeignSettings
	}
	return settings, nil
}

// isRecorded reports whether the record beside out says that we wrote data.
func isRecorded(disk machine.Files, out string, data []byte) bool {
	text, err := disk.ReadFile(agent.RecordPath(out), maxSmallFile)
	if err != nil {
		return false
	}
	var record agent.Record
	if json.Unmarshal(text, &record) != nil {
		return false
	}
	return slices.Contains(record.SHA256, agent.Digest(data))
}
