# Keeps Podman's state in the sandbox, and Podman away from the host's cgroups.
mkdir -p /var/lib/containers /run/podman-conf
mount -t tmpfs tmpfs /var/lib/containers
# From the host's cgroup namespace, this mount would reset the options of the host's own.
unshare --cgroup mount -t cgroup2 -o ro cgroup2 /sys/fs/cgroup

# A bridge changes its MAC address as containers join. Unannounced, that cuts the earlier ones off from DNS for 30 s.
echo 1 > /proc/sys/net/ipv4/conf/default/arp_notify

cat > "$CONTAINERS_CONF" <<EOF
[containers]
cgroups = "disabled"
default_ulimits = []
log_driver = "k8s-file"

[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
image_copy_tmp_dir = "/run/tmp"
runtime = "crun"

[network]
network_backend = "netavark"
network_config_dir = "/run/podman-conf/networks"
EOF

cat > "$CONTAINERS_STORAGE_CONF" <<EOF
[storage]
driver = "overlay"
graphroot = "/run/podman-storage"
runroot = "/run/podman-run"
EOF

echo 'unqualified-search-registries = []' > "$CONTAINERS_REGISTRIES_CONF"

# Builds borrow the host's Go and its caches, so that a warm build takes seconds.
cat > /run/bin/podman <<EOF
#!/bin/sh
if [ "\$1" = build ]; then
  shift
  set -- build -v "$HOST_GOROOT:/usr/local/go:ro" -v "$HOST_GOMODCACHE:/go/pkg/mod" -v "$HOST_GOCACHE:/go/cache" "\$@"
fi
exec $(command -v podman) "\$@"
EOF
chmod +x /run/bin/podman
