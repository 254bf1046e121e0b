// Package handover carries out what rules/handover decides. One loop gathers and acts, both
// before a start and in the follow-up.
package handover
