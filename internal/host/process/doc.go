// Package process ends a wait on a signal, and replaces the process with a command.
package process
