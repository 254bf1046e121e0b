// Package running finds the Consul agent that runs on this host, so that a
// command beside it needs no flags. It reads /proc, and so finds none on other
// systems than Linux.
package running
