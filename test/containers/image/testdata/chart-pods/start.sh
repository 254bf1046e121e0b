# Starts a server and a client from $IMAGE, with the user, mounts and kind of command that the chart gives its pods.
export GOSSIP_KEY="$(head -c 32 /dev/urandom | base64)"

# pod NAME AGENT_FLAGS [PODMAN_OPTION...]
pod() {
  local name=$1 flags=$2
  shift 2
  podman run --detach --name "$name" --hostname "$name" --network chart "$@" \
    --user 100:1000 --read-only --cap-drop ALL --security-opt no-new-privileges \
    --tmpfs /consul/extra-config:mode=1777 --env GOSSIP_KEY --env CONSUL_DISABLE_PERM_MGMT=true \
    --entrypoint /bin/sh "$IMAGE" -ec '
      echo "{\"disable_update_check\": true}" > /consul/extra-config/extra-from-values.json
      exec /usr/local/bin/docker-entrypoint.sh consul agent -advertise="$(hostname -i)" \
        -config-dir=/consul/config -encrypt="$GOSSIP_KEY" -config-dir=/consul/extra-config '"$flags"
}

# A ConfigMap is mounted as links into a dated directory.
install -D --mode 644 server.json /run/config-map/..2026_01_01/server.json
ln -s ..2026_01_01 /run/config-map/..data
ln -s ..data/server.json /run/config-map/server.json

podman network create chart
pod shop-consul-server-0 '' --network-alias shop-consul-server --volume /run/config-map:/consul/config:ro
# Only the first of its three servers exists.
pod shop-consul-client "-node=worker-1 -bind=0.0.0.0 -client=0.0.0.0 -data-dir=/consul/data -disable-host-node-id=false \
  -hcl='leave_on_terminate = true' -hcl='ports { grpc = 8502, grpc_tls = -1 }' \
  -retry-join=shop-consul-server-0:8301 -retry-join=shop-consul-server-1:8301 -retry-join=shop-consul-server-2:8301"
