// Package outcomes tests what doctor and watch make of trying an agent, and the alerts that follow.
package outcomes
