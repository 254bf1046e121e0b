package process

import (
	"errors"
	"os/exec"
	"time"
)

// ErrTooMuchOutput is Output's error for a program that has printed more than the limit.
var ErrTooMuchOutput = errors.New("it prints more than the limit")

// Output runs cmd and returns at most limit bytes of what it prints. It leaves none
// of the command's processes behind. cmd must come from exec.CommandContext.
func Output(cmd *exec.Cmd, limit int, withStderr bool) (string, error) {
	endWithChildren(cmd)
	cmd.WaitDelay = 200 * time.Millisecond
	out := &limitedBuffer{limit: limit, kill: cmd.Cancel}
	cmd.Stdout = out
	if withStderr {
		cmd.Stderr = out
	}

	err := cmd.Run()
	if cmd.Process != nil {
		_ = cmd.Cancel() // this ends any children, and fails if there are none
	}

	switch {
	case out.exceeded:
		err = ErrTooMuchOutput
	case errors.Is(err, exec.ErrWaitDelay): // a child held the output open
		err = nil
	}
	return string(out.data), err
}

// limitedBuffer collects a command's output, and kills the command when that passes the limit.
type limitedBuffer struct {
	data     []byte
	limit    int
	exceeded bool
	kill     func() error
}

func (b *limitedBuffer) Write(data []byte) (int, error) {
	b.exceeded = len(b.data)+len(data) > b.limit
	if b.exceeded {
		return 0, errors.Join(ErrTooMuchOutput, b.kill())
	}
	b.data = append(b.data, data...)
	return len(data), nil
}
