// Package secret holds the one rule for tokens, gossip keys and private keys.
// Where one is asked for, it is a Text, which cannot be printed. Given anywhere
// else, it does not look like what was asked for, and Show and Scrub hide it.
package secret
