// Package secret keeps tokens, gossip keys and private keys out of logs and reports.
//
// A secret that is given where one is expected becomes a Text, which cannot be
// printed. One that is given elsewhere by mistake does not look like the name or
// path that belongs there, so Show and Scrub hide it.
package secret
