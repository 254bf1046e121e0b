package main

import "errors"

type lintCommand struct{}

func (*lintCommand) Run(*invocation) error { return errors.ErrUnsupported }
