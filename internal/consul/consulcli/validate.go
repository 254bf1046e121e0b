package consulcli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/host/machine"
)

// Validate returns the words with which `consul validate` refuses the settings, or
// none if it accepts them. An error means that it is not known which it would do.
func Validate(ctx context.Context, command Command, config *agentconfig.Config) (refusal string, err error) {
	export, err := config.AsJSON(machine.Local().Files)
	if err != nil {
		return "", err
	}
	return ValidateExport(ctx, command, export)
}

// ValidateExport is Validate for settings that need not be in this host's files.
func ValidateExport(ctx context.Context, command Command, export agentconfig.Export) (refusal string, err error) {
	path, err := findBinary(command)
	if err != nil {
		return "", err
	}

	var in validateInput
	defer in.close()
	for _, part := range export.Parts {
		if err := in.add(part); err != nil {
			return "", err
		}
	}

	args := append([]string{"validate", "-config-format=json", "--"}, in.paths...)
	output, err := runBinary(ctx, path, args, in.pipes)
	_, reason, refused := strings.Cut(export.Hide(output), "Config validation failed:")
	blamesPipe := strings.Contains(reason, "failed on /dev/fd/") || strings.Contains(reason, "failed to read /dev/fd/")
	switch {
	case err == nil && strings.Contains(output, "Configuration is valid"):
		return "", nil
	case refused && blamesPipe:
		return "", errors.New("it cannot read a pipe on this system")
	case err == nil:
		return "", errors.New("it does not answer as Consul does")
	case refused && strings.TrimSpace(reason) != "":
		oneLine := strings.Join(strings.Fields(in.withSources(reason)), " ")
		return fmt.Sprintf("%.1000s", oneLine), nil
	}
	return "", err
}

// validateInput is the configs, as paths that `consul validate` can open.
type validateInput struct {
	paths []string
	pipes []*os.File
	// sources has an entry for each pipe.
	sources []string
}

// pipePath is where the child finds one of its extra files, which come after stdin, stdout and stderr.
func pipePath(index int) string { return fmt.Sprint("/dev/fd/", 3+index) }

// add passes a JSON file by its path, and any other part through a pipe.
func (in *validateInput) add(part agentconfig.Part) error {
	if part.Data == nil {
		in.paths = append(in.paths, part.Source)
		return nil
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	in.paths = append(in.paths, pipePath(len(in.pipes)))
	in.pipes = append(in.pipes, reader)
	in.sources = append(in.sources, part.Source)
	go func() {
		_, _ = writer.Write(part.Data) // it fails only if Consul has stopped reading
		writer.Close()
	}()
	return nil
}

func (in *validateInput) close() {
	for _, pipe := range in.pipes {
		pipe.Close()
	}
}

// withSources replaces each pipe's path with the file or flag that it stands for.
// It goes backward, so that /dev/fd/30 is replaced before /dev/fd/3 can match it.
func (in *validateInput) withSources(text string) string {
	for i, source := range slices.Backward(in.sources) {
		text = strings.ReplaceAll(text, pipePath(i), source)
	}
	return text
}
