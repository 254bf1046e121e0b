// Package workload describes containers in terms that Kubernetes and Compose
// share. Every value remembers the file and line that it came from.
package workload
