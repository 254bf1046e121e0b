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

// Validate returns the words with which `consul validate` refuses the settings,
// or none if it accepts them. Any other outcome is unknown.
func Validate(ctx context.Context, command Command, config *agentconfig.Config) (refusal string, err error) {
	export, err := config.AsJSON(machine.Local().Files)
	if err != nil {
		return "", err
	}
	return ValidateExport(ctx, command, export)
}

// ValidateExport is Validate for settings that need not be in this host's files.
func ValidateExport(ctx context.Context, command Command, export agentconfig.Export) (refusal string, err error) {
	path, err := find(command)
	if err != nil {
		return "", err
	}
	var in input
	defer in.close()
	for _, part := range export.Parts {
		if err := in.add(part); err != nil {
			return "", err
		}
	}
	output, err := ask(ctx, path, append([]string{"validate", "-config-format=json", "--"}, in.paths...), in.pipes)
	_, words, refused := strings.Cut(export.Hide(output), "Config validation failed:")
	switch {
	case err == nil && strings.Contains(output, "Configuration is valid"):
		return "", nil
	case refused && strings.Contains(words, "failed on /dev/fd/"), refused && strings.Contains(words, "failed to read /dev/fd/"):
		return "", errors.New("it cannot read a pipe on this system")
	case err != nil && refused && strings.TrimSpace(words) != "":
		return fmt.Sprintf("%.1000s", strings.Join(strings.Fields(in.withSources(words)), " ")), nil
	case err == nil:
		err = errors.New("it does not answer as Consul does")
	}
	return "", err
}

// input is the configs, as paths that the child can open.
type input struct {
	paths []string
	pipes []*os.File
	// sources has an entry for each pipe.
	sources []string
}

func pipePath(index int) string { return fmt.Sprint("/dev/fd/", 3+index) }

func (in *input) add(part agentconfig.Part) error {
	if part.Data == nil {
		in.paths = append(in.paths, part.Source)
		return nil
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	in.paths, in.pipes, in.sources = append(in.paths, pipePath(len(in.pipes))), append(in.pipes, reader), append(in.sources, part.Source)
	go func() {
		_, _ = writer.Write(part.Data) // it fails only if Consul has stopped reading
		writer.Close()
	}()
	return nil
}

func (in *input) close() {
	for _, pipe := range in.pipes {
		pipe.Close()
	}
}

// withSources names each pipe as the user knows it. /dev/fd/30 must go before /dev/fd/3.
func (in *input) withSources(text string) string {
	for i, source := range slices.Backward(in.sources) {
		text = strings.ReplaceAll(text, pipePath(i), source)
	}
	return text
}
