// Package discover turns join entries into addresses. It resolves a name as Consul
// will, and runs the program that an exec= entry names.
package discover
