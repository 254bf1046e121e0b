package exit

import "fmt"

// The codes follow sysexits.h and the shell.
const (
	NotReady      = 1
	Usage         = 64
	Unavailable   = 69
	CannotWrite   = 73
	CheckFailed   = 78
	CannotExecute = 126
	NotFound      = 127
	Signalled     = 128
)

// Error is a reason to stop. It becomes the program's last line.
type Error struct {
	Code  int
	Cause string
	Fix   string
}

// Errorf returns an Error whose cause is formatted.
func Errorf(code int, fix, format string, args ...any) *Error {
	return &Error{Code: code, Cause: fmt.Sprintf(format, args...), Fix: fix}
}

func (e *Error) Error() string { return e.Cause + ". " + e.Fix }

// ExitCode lets callers outside the module tell failures apart.
func (e *Error) ExitCode() int { return e.Code }
