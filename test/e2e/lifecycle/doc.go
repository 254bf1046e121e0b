// Package lifecycle tests consul-init wait, probe and leave.
package lifecycle
