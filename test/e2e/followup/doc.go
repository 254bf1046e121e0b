// Package followup tests the process that joins a started agent to peers that appear later.
package followup
