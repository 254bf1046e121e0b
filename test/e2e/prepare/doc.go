// Package prepare tests consul-init prepare as an init container, and the files that it writes.
package prepare
