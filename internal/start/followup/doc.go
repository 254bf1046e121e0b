// Package followup starts and ends the one small process that run may leave behind.
// That process gets its job over a pipe, and ends with the agent. Package rejoin has its work.
package followup
