#!/bin/sh
# Brings Consul up on the cluster of kubectl's current context, or up to date: see docs/kubernetes.md.
# It makes only what is missing, so it is safe to run again. With "renew" it also replaces the agents' certificates.
# With "with NAME" it first adds the component of that name, a directory beside this file, to the overlay.
set -eu
cd "$(dirname "$0")/../.."

fail() { echo "up.sh: $*" >&2; exit 1; }
k() { kubectl --namespace "$namespace" "$@"; }
# shellcheck source=deploy/kubernetes/secrets.sh
. deploy/kubernetes/secrets.sh

make_overlay() {
  case ${INIT_IMAGE-} in
    '' | *[!A-Za-z0-9._/:@-]*) fail "INIT_IMAGE names no image. Set it to your build of the Dockerfile's minimal target, as NAME:TAG." ;;
  esac
  mkdir -p my-consul
  cat > my-consul/kustomization.yaml <<EOF
resources:
  - ../deploy/kubernetes
images:
  - name: consul-init
    newName: "$INIT_IMAGE"
EOF
}

# add_component keeps one component to a line, so that each can be removed by deleting its line.
add_component() {
  [ -e "deploy/kubernetes/$1/kustomization.yaml" ] || fail "there is no component \"$1\". Name one of any-user, dns, open and watch."
  ! grep -q "^[^#]*deploy/kubernetes/$1" my-consul/kustomization.yaml || return 0
  awk -v path="../deploy/kubernetes/$1" -f deploy/kubernetes/add-component.awk my-consul/kustomization.yaml > "$private/overlay" ||
    fail "the components in my-consul/kustomization.yaml are not one to a line. Add ../deploy/kubernetes/$1 there, and run up.sh."
  cat "$private/overlay" > my-consul/kustomization.yaml
}

read_overlay() {
  objects=$(kubectl kustomize my-consul)
  [ -z "${INIT_IMAGE-}" ] || printf '%s\n' "$objects" | sed -n 's/^[ -]*image: //p' | grep -qxF "$INIT_IMAGE" ||
    fail "my-consul/kustomization.yaml names another image than INIT_IMAGE. Change it there, or unset INIT_IMAGE."
  servers=$(printf '%s\n' "$objects" | kubectl create --dry-run=client --filename=- --output=go-template \
    --template="{{if eq .metadata.name \"consul-server\"}}{{if eq .kind \"StatefulSet\"}}$summary{{end}}{{end}}")
  read -r namespace replicas image <<EOF
$servers
EOF
  datacenter=$(printf '%s\n' "$objects" | sed -n 's/^ *- -datacenter=//p' | tail -n 1)
}
summary='{{.metadata.namespace}} {{.spec.replicas}} {{(index .spec.template.spec.containers 0).image}}'

version_of() { printf '%s\n' "$1" | sed -n 's/^[^@]*:v\{0,1\}\([0-9][0-9]*\.[0-9.]*\).*/\1/p'; }

# protect_servers stops before a change that would cost running servers their data or their quorum.
protect_servers() {
  running=$(k get statefulset consul-server --ignore-not-found --output=go-template --template="$summary {{or .status.readyReplicas 0}}")
  [ -n "$running" ] || return 0
  read -r _ their_replicas their_image ready <<EOF
$running
EOF
  [ "$replicas" -ge "$their_replicas" ] ||
    fail "$their_replicas servers run, and my-consul has $replicas. Put that count in my-consul, or first remove servers one at a time."
  ours=$(version_of "$image") theirs=$(version_of "$their_image")
  [ "$image" = "$their_image" ] || [ -z "$ours" ] ||
    { [ -n "$theirs" ] && [ "$(printf '%s\n' "$ours" "$theirs" | sort -V | head -n 1)" = "$theirs" ]; } ||
    fail "the servers run $their_image, and $image may be older. Name their image in my-consul."
  # A rollout stops the last server first, whatever the state of the others.
  index=0
  while [ "$ready" -gt 0 ] && [ "$index" -lt $((their_replicas - 1)) ]; do
    k wait --for=condition=Ready "pod/consul-server-$index" --timeout=2m > /dev/null ||
      fail "consul-server-$index is not ready, so a rollout could cost the quorum. Run consul-init doctor in a server's pod."
    index=$((index + 1))
  done
}

await() { k rollout status "$1" --timeout=10m || fail "$1 is not ready. \`kubectl --namespace $namespace describe pods\` has the cause. Then run this again."; }

# roll_out applies the servers first, since only they can issue the tokens that the others mount.
roll_out() {
  printf '%s\n' "$1" | kubectl apply --filename=- --selector='!needs-token'
  await statefulset/consul-server
  make_tokens
  printf '%s\n' "$1" | kubectl apply --filename=-
  for workload in $(k get daemonsets,deployments --selector=needs-token --output=name); do await "$workload"; done
}

# start_tls gives agents that have no certificates the first of two rollouts: all must accept TLS before any sends it.
start_tls() {
  agents=$(k get pods --selector='app.kubernetes.io/name in (consul-server, consul-client)' \
    --output='jsonpath={range .items[*]}{.spec.containers[0].volumeMounts[*].mountPath} {.spec.containers[0].args}{"\n"}{end}')
  without_certificate=$(printf '%s' "$agents" | grep -cv /consul/secrets) || true
  case $without_certificate,$agents in
    0,*verify_outgoing=false* | [1-9]*) ;;
    *) return 0 ;;
  esac
  case $objects in
    *verify_incoming=false*) ;;
    *) fail "this cluster runs without TLS and tokens, and closing it at once would cut off every caller. Follow \"Close a running cluster\" in docs/kubernetes.md." ;;
  esac
  [ "$without_certificate" -gt 0 ] || return 0
  make_secrets
  roll_out "$(printf '%s\n' "$objects" | sed 's/verify_incoming=false/&,verify_outgoing=false,verify_server_hostname=false/')"
}

case $#,${1-} in
  0, | 1,renew | 2,with) ;;
  *) fail "it takes no arguments but \"renew\" or \"with COMPONENT\"." ;;
esac
for program in kubectl openssl; do command -v $program > /dev/null || fail "$program is not on the PATH. Install it."; done

[ -e my-consul/kustomization.yaml ] || make_overlay
if [ "${1-}" = with ]; then add_component "$2"; fi
read_overlay
protect_servers
start_tls
[ -n "$(kubectl get namespace "$namespace" --ignore-not-found --output=name)" ] || kubectl create namespace "$namespace" --save-config
make_secrets
roll_out "$objects"

if [ "${1-}" = renew ]; then
  make_certificate server
  make_certificate client
  for workload in statefulset/consul-server daemonset/consul-client; do
    k rollout restart $workload
    await $workload
  done
fi
echo "Consul is up. Try: kubectl --namespace $namespace exec consul-server-0 -- consul members"
