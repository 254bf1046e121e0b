// Package handover decides how an agent gets its name back from its former self.
//
// [Step] is the whole rule: what was seen goes in, and what to do next comes out. The former
// agent must be proved gone, a leader must be there to see it fail, and then the members are told.
// The files in testdata are transcripts of whole handovers. `go test -update` rewrites them.
package handover
