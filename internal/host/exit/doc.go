// Package exit holds the exit codes, and the error that carries one.
package exit
