// Package machine is all that consul-init may read of the host on which an
// agent runs. That is this host, or one that a deployment file describes.
//
// Whatever cannot be known gives an *Unknown error, which carries the reason.
package machine
