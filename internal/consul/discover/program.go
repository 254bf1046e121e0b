package discover

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/host/safefile"
	"github.com/consul-init/consul-init/internal/host/secret"
)

// ProgramPrefix starts a --peer entry that names a program, as in HashiCorp's go-netaddrs.
const ProgramPrefix = "exec="

const (
	// programPause is the least time between two runs of a program.
	programPause     = 2 * time.Second
	programTimeout   = 10 * time.Second
	maxProgramOutput = 64 << 10
)

// Program prints the addresses of peers.
type Program struct {
	// Host stands for it among the join names, and is all that is ever shown of it.
	Host string
	// Command is the program and its arguments, separated by white space. The arguments may hold secrets.
	Command secret.Text
}

// ParseProgram takes what follows ProgramPrefix. A number above 0 is added to the
// Host, counted from 1, to tell programs of the same name apart.
func ParseProgram(command string, number int) (Program, error) {
	words := strings.Fields(command)
	if len(words) == 0 || strings.ContainsAny(words[0], `="'`) {
		return Program{}, errors.New("exec= is not followed by the name of a program")
	}
	name := secret.ShowPath(filepath.Base(words[0]))
	p := Program{Host: ProgramPrefix + name, Command: secret.New(command)}
	if number > 0 {
		p.Host += fmt.Sprint("#", number+1)
	}
	return p, nil
}

// Find returns the path of the program.
func (p Program) Find() (string, error) { return process.Find(p.words()[0]) }

func (p Program) words() []string { return strings.Fields(p.Command.Reveal()) }

// WithPrograms returns a lookup in which each program answers for its Host. Other names go to lookup.
func WithPrograms(programs []Program, lookup dnswait.LookupFunc) dnswait.LookupFunc {
	caches := make([]programCache, len(programs))
	return func(ctx context.Context, name string) dnswait.Answer {
		i := slices.IndexFunc(programs, func(p Program) bool { return p.Host == name })
		if i < 0 {
			return lookup(ctx, name)
		}
		return caches[i].answerOf(ctx, programs[i], lookup)
	}
}

// programCache keeps a program's last answer until the program may run again.
type programCache struct {
	mu         sync.Mutex
	answer     dnswait.Answer
	answeredAt time.Time
}

func (c *programCache) answerOf(ctx context.Context, program Program, lookup dnswait.LookupFunc) dnswait.Answer {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.answeredAt) >= programPause {
		output, err := program.run(ctx)
		c.answer = dnswait.Answer{Err: err}
		if err == nil {
			c.answer = readOutput(ctx, output, lookup)
		}
		c.answeredAt = time.Now()
	}
	return c.answer
}

// run returns what the program prints. Its errors never quote that, since it may repeat a secret argument.
func (p Program) run(ctx context.Context) (string, error) {
	path, err := p.Find()
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return "", errors.New("the program cannot be found, or is not executable")
	}

	started := time.Now()
	ctx, cancel := context.WithTimeout(ctx, programTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, p.words()[1:]...)
	output, err := process.Output(cmd, maxProgramOutput, false)
	switch {
	case errors.Is(err, process.ErrTooMuchOutput):
		return "", fmt.Errorf("the program printed more than %s, and was ended", safefile.Size(maxProgramOutput))
	case err != nil && ctx.Err() != nil:
		waited := time.Since(started).Round(time.Second)
		return "", fmt.Errorf("the program gave no answer in %v, and was ended", waited)
	case err != nil:
		return "", fmt.Errorf("the program failed (%w); run it by hand to see why", err)
	}
	return output, nil
}
