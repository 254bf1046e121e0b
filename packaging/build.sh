#!/bin/sh
# Builds consul-init as it is released: make, the Dockerfile, the archives and the
# tests all come here. Run it from the root of the repository. Its arguments go to
# `go build`; VERSION and COMMIT are what `consul-init version` prints.
stamps="${VERSION:+ -X main.version=$VERSION}${COMMIT:+ -X main.commit=$COMMIT}"

# With -race as the first argument, the build is for tests alone. The race detector needs
# cgo, and the tags keep to Go's own resolver and user database, which the release uses.
if [ "${1:-}" = -race ]; then
  CGO_ENABLED=1 exec go build -tags nethttpomithttp2,netgo,osusergo -ldflags "$stamps" "$@" ./cmd/consul-init
fi

# Without inlining the binary is a tenth smaller, and so is what a start pages in.
# Consul's API needs no HTTP/2. Tags in the builder's own GOFLAGS win.
GOFLAGS="-tags=nethttpomithttp2 $(go env GOFLAGS)" CGO_ENABLED=0 exec go build -trimpath -gcflags all=-l \
  -ldflags "-s -w$stamps" "$@" ./cmd/consul-init
