package main

import "errors"

type doctorCommand struct{}

func (*doctorCommand) Run(*invocation) error { return errors.ErrUnsupported }
