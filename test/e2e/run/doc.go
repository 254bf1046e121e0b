// Package run tests consul-init run as a process: the exec, signals, locks and systemd's
// notifications.
package run
