// Package handover tests how an agent that returns at a new address, or with a new ID, gets its name
// back.
package handover
