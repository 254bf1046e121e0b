package datadir

// Writable finds no fault: on Windows only a write would show one.
func Writable(string) error { return nil }
