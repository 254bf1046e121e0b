// Package diagnosis holds the one value for a cluster, and every rule about one.
//
// lint fills a [Cluster] from deployment files, check and run from the peers of an
// agent that is about to start, and doctor from running agents. [Judge] is a pure
// function from that to findings, the root cause first.
//
// A new rule is one file here, and one line in the list in diagnose.go.
package diagnosis
