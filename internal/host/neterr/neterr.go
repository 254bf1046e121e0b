package neterr

import (
	"errors"
	"io"
	"syscall"
)

const (
	winsockInUse    = syscall.Errno(10048)
	winsockNotLocal = syscall.Errno(10049)
	winsockReset    = syscall.Errno(10054)
	winsockRefused  = syscall.Errno(10061)
)

// InUse reports whether something else listens on the address.
func InUse(err error) bool {
	return errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, winsockInUse)
}

// NotLocal reports whether this host lacks the address.
func NotLocal(err error) bool {
	return errors.Is(err, syscall.EADDRNOTAVAIL) || errors.Is(err, winsockNotLocal)
}

// Refused reports whether nothing listens at the other end.
func Refused(err error) bool {
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, winsockRefused)
}

// Dropped reports whether the other end closed or reset an open connection.
func Dropped(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, winsockReset)
}
