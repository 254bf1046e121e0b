// Package safefile reads and writes files safely. A read never blocks on a pipe, and
// has a limit. A write is atomic, and leaves the file to the owner of its directory.
package safefile
