package process

import (
	"errors"
	"os/exec"
	"time"
)

// ErrFloods is Output's error for a program that has printed more than the limit.
var ErrFloods = errors.New("it prints more than the limit")

// Output runs a command that has a context, and leaves none of its processes behind.
func Output(cmd *exec.Cmd, limit int, withStderr bool) (string, error) {
	endWithChildren(cmd)
	out := &bounded{limit: limit, end: cmd.Cancel}
	if cmd.Stdout, cmd.WaitDelay = out, 200*time.Millisecond; withStderr {
		cmd.Stderr = out
	}
	err := cmd.Run()
	if cmd.Process != nil {
		_ = cmd.Cancel() // mostly there is nothing left to end
	}
	switch {
	case out.flooded:
		err = ErrFloods
	case errors.Is(err, exec.ErrWaitDelay): // a child held the output open
		err = nil
	}
	return string(out.data), err
}

type bounded struct {
	data    []byte
	limit   int
	flooded bool
	end     func() error
}

func (b *bounded) Write(data []byte) (int, error) {
	if b.flooded = len(b.data)+len(data) > b.limit; b.flooded {
		return 0, errors.Join(ErrFloods, b.end())
	}
	b.data = append(b.data, data...)
	return len(data), nil
}
