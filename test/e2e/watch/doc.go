// Package watch tests consul-init watch: its findings, its metrics, and how it joins an agent again.
package watch
