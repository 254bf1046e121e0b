// Package outcome judges whether an agent does what a working agent does.
//
// An outcome works, fails, or could not be tried. It fails on what was seen and
// not on a known cause, so a fault that no rule foresees is still no "ok".
// A refusal under ACLs or a rate limit is never a failure.
//
// A new outcome is one file, and one line in [Judge].
package outcome
