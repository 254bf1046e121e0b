package machine

// Writable finds no fault: on Windows only a write would show one.
func (local) Writable(string) error { return nil }
