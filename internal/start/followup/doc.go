// Package followup is the one small process that run may leave behind. It gets
// its job over a pipe, and ends with the agent. Package rejoin has its work.
package followup
