// Package followup is the one small process that run may leave behind. Consul
// stops retrying once it has joined itself, so a server that started without
// its peers needs somebody to introduce it when they appear.
package followup
