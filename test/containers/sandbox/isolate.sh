# The first thing that runs in a sandbox. No later mount may reach the host, so that comes first.
mount --no-mtab --make-rprivate /
mount --no-mtab -t proc proc /proc
mount --no-mtab -t tmpfs -o mode=755 tmpfs /run
mount -t tmpfs tmpfs /dev/shm
mkdir /run/bin /run/home /run/tmp

ip link set lo up

# Lookups end at an address of the sandbox itself. It is not 127.0.0.1, which Podman replaces with public resolvers.
ip address add 10.87.0.1/32 dev lo
echo 'nameserver 10.87.0.1' > /run/resolv.conf
if [ -e /etc/resolv.conf ]; then
  mount --bind /run/resolv.conf /etc/resolv.conf
fi
