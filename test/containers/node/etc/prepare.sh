# Gives the node its own disks, name and network.
mount -t tmpfs tmpfs /var/lib
mount -t tmpfs tmpfs /var/log
mount --make-rshared /
hostname node-1

mkdir /run/cni-bin /run/cni-conf
cp pods.conflist /run/cni-conf
for plugin in /run/bin/cni-*; do
  mv "$plugin" "/run/cni-bin/${plugin#/run/bin/cni-}"
done

# The pods' bridge is also the node's only network, and leads nowhere else.
ip link add cni0 address 02:00:0a:f4:00:01 type bridge
ip address add 10.244.0.1/24 dev cni0
ip link set cni0 up
# So that the node itself reaches Services.
ip route add 10.96.0.0/24 dev cni0
echo 1 > /proc/sys/net/ipv4/ip_forward
