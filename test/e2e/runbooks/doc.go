// Package runbooks runs the commands of docs/runbooks.md, as they are printed there.
package runbooks
