// Package compose turns Compose files into workloads. It reads what they refer
// to by a relative path, and leaves absolute paths alone: those are another host's.
package compose
