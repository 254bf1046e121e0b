// Package process deals with this process and others. It ends a wait on a signal,
// replaces this process with a command, runs a command within limits, and tells
// whether another process still runs.
package process
