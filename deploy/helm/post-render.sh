#!/bin/sh
# A Helm post-renderer: applies kustomization.yaml to the manifests on standard input. See docs/kubernetes.md.
set -eu

fail() {
  echo "consul-init post-renderer: $1" >&2
  exit 1
}

command -v kubectl >/dev/null || fail "kubectl is not on PATH. Its Kustomize applies the patch."

# The manifests may hold Secrets. Only this user can read the directory.
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
trap 'exit 1' HUP INT TERM
cp "$(dirname "$0")/kustomization.yaml" "$work"
cat > "$work/rendered.yaml"

patched=$(kubectl kustomize "$work")
# Kustomize says nothing when a patch has no target.
case $patched in
  *'consul-init leave --server'*) printf '%s\n' "$patched" ;;
  *) fail "the release has no StatefulSet of Consul servers from HashiCorp's chart. Without servers, leave --post-renderer out." ;;
esac
