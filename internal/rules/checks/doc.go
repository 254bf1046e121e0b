// Package checks judges an agent. Each check is a pure function from facts and
// decisions to findings, so the same one judges this host and a manifest.
//
// A new check is one file here and one line in the list in checks.go. A larger
// check has a file for each of its parts, such as tls.go and tls_expiry.go.
package checks
