// Package systemd tells systemd what a Type=notify unit waits for, and keeps the
// start timeout from ending the wait. Without NOTIFY_SOCKET it does nothing.
//
// It never says READY: Consul does, once it has joined.
package systemd
