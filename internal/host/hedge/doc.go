// Package hedge gets a question through a network that loses packets. TCP repeats a lost
// first packet only after a second, so it is quicker to ask again on a new connection.
package hedge
