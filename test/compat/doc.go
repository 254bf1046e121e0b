// Package compat guards two promises: Go code that compiled against a release
// still compiles, and what a release left on disk still starts its agent.
//
// testdata/RELEASE holds that release's side of both, so no git history is needed:
//
//   - api/PACKAGE.txt has the package's exported declarations, without bodies.
//   - hosts/NAME has the files of one agent of a cluster that the release started.
//
// Never change a release's files. To add the hosts of a new one, with the oldest
// Consul so that every version can open them:
//
//	CONSUL=consul-1.7.3 CONSUL_INIT=released-binary go test ./test/compat -args -record RELEASE
package compat
