//go:build !linux

package process

import "errors"

// UserOf needs Linux.
func UserOf(int) (User, error) { return User{}, errors.ErrUnsupported }

// Become needs Linux.
func Become(User) error { return errors.ErrUnsupported }
