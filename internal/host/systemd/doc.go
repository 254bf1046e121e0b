// Package systemd reads service units, and talks to systemd during a start.
//
// FindUnit and ReadUnit work out a unit's command, user and environment as systemd
// does. ExecSelf runs consul-init again as that user, so that it sees what the agent will.
//
// Waiting tells systemd what a Type=notify unit waits for, and keeps the start timeout
// from ending the wait. Without NOTIFY_SOCKET it does nothing. It never says READY:
// Consul does, once it has joined.
package systemd
