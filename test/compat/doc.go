// Package compat guards a promise: what a release left on disk still starts its agent.
//
// testdata/RELEASE/hosts/NAME has the files of one agent of a cluster that the
// release started, so no git history is needed. v1 is the first release. 74cabb7
// and 6f7f327 are named after their commits. All three write version 1 of the
// formats, and 6f7f327 adds the servers.json of `consul-init watch`.
//
// Never change a release's files. To add the hosts of a new one, with the oldest
// Consul so that every version can open them:
//
//	CONSUL=consul-1.7.3 CONSUL_INIT=released-binary go test ./test/compat -args -record RELEASE
package compat
