package discover

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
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
	programPause, programTime = 2 * time.Second, 10 * time.Second
	maxProgramOutput          = 64 << 10
)

// Program prints the addresses of peers.
type Program struct {
	// Host stands for it among the join names, and is all that is ever shown of it.
	Host string
	// Command has its words. Its arguments may hold secrets.
	Command secret.Text
}

// ParseProgram takes what follows ProgramPrefix. number tells programs of one name apart.
func ParseProgram(command string, number int) (Program, error) {
	words := strings.Fields(command)
	if len(words) == 0 || strings.ContainsAny(words[0], `="'`) {
		return Program{}, errors.New("exec= is not followed by the name of a program")
	}
	p := Program{ProgramPrefix + secret.ShowPath(filepath.Base(words[0])), secret.New(command)}
	if number > 0 {
		p.Host += fmt.Sprint("#", number+1)
	}
	return p, nil
}

// Find returns the path of the program.
func (p Program) Find() (string, error) { return process.Find(strings.Fields(p.Command.Reveal())[0]) }

// With returns lookup, with programs answering for their Hosts. One answer stands until the program may run again.
func With(programs []Program, lookup dnswait.LookupFunc) dnswait.LookupFunc {
	type last struct {
		sync.Mutex
		answer dnswait.Answer
		at     time.Time
	}
	lasts := make([]last, len(programs))
	return func(ctx context.Context, name string) dnswait.Answer {
		i := slices.IndexFunc(programs, func(p Program) bool { return p.Host == name })
		if i < 0 {
			return lookup(ctx, name)
		}
		l := &lasts[i]
		l.Lock()
		defer l.Unlock()
		if time.Since(l.at) >= programPause {
			l.answer.Addrs, l.answer.Err = programs[i].run(ctx)
			l.at = time.Now()
		}
		return l.answer
	}
}

// run never quotes the program, which may repeat its arguments.
func (p Program) run(ctx context.Context) (addrs []netip.Addr, err error) {
	path, err := p.Find()
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, errors.New("the program cannot be found, or is not executable")
	}
	started := time.Now()
	ctx, cancel := context.WithTimeout(ctx, programTime)
	defer cancel()
	output, err := process.Output(exec.CommandContext(ctx, path, strings.Fields(p.Command.Reveal())[1:]...), maxProgramOutput, false)
	switch {
	case errors.Is(err, process.ErrFloods):
		return nil, fmt.Errorf("the program printed more than %s, and was ended", safefile.Size(maxProgramOutput))
	case err != nil && ctx.Err() != nil:
		return nil, fmt.Errorf("the program gave no answer in %v, and was ended", time.Since(started).Round(time.Second))
	case err != nil:
		return nil, fmt.Errorf("the program failed (%w); run it by hand to see why", err)
	}
	return parseAddresses(output)
}

func parseAddresses(output string) (addrs []netip.Addr, err error) {
	for i, word := range strings.Fields(output) {
		addr, err := netip.ParseAddr(word)
		if err != nil || addr.Zone() != "" || addr.IsUnspecified() {
			return nil, fmt.Errorf("word %d of the program's output is not an IP address: it must print only those, with no ports", i+1)
		}
		addrs = append(addrs, addr.Unmap())
	}
	if len(addrs) == 0 {
		return nil, errors.New("the program printed no address")
	}
	return addrs, nil
}
