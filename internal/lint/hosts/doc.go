// Package hosts turns config directories and systemd units into workloads.
package hosts
