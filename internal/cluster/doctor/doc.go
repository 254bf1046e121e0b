// Package doctor says why a running cluster is unwell.
//
// [Observe] asks every server at once and returns a [Cluster]; it only reads.
// [Diagnose] is a pure function from that to findings, the root cause first,
// and to the steps that cure it.
package doctor
