// Package followup is the one small process that run may leave behind. Consul
// stops retrying once it has joined itself, so an agent that started without
// its peers needs somebody to join it to them when they appear.
package followup
