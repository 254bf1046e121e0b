# Builds a root in memory, and becomes its systemd. Of the host it has /usr, read-only,
# without the host's units and generators, so nothing starts that a test does not ask for.
root=/run/root
mkdir $root
mount -t tmpfs -o mode=755 tmpfs $root
cd $root
mkdir -p host usr/bin usr/local/bin etc/systemd/system etc/consul.d opt/consul proc sys dev run tmp var/log root old
chmod 1777 tmp
mount --rbind /usr host
mount -o remount,bind,ro host
for hidden in host/lib/systemd/system host/lib/systemd/system-generators; do
  mount -t tmpfs -o mode=755 tmpfs $hidden
done
for dir in lib lib64 libexec sbin share; do ln -s /host/$dir usr/$dir; done
for dir in bin lib lib64 sbin; do ln -s usr/$dir $dir; done
find /usr/bin -mindepth 1 -maxdepth 1 ! -name 'consul*' -printf '/host/bin/%f\0' | xargs -0 ln -s -t usr/bin
mv /run/bin/consul usr/bin/
mv /run/repository root/

mount -t proc proc proc
mount -t sysfs -o ro sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
mount -t tmpfs -o mode=755 tmpfs dev
for device in null zero random urandom; do
  touch dev/$device
  mount --bind /dev/$device dev/$device
done
ln -s /proc/self/fd dev/fd

printf '%s\n' root:x:0:0::/root:/bin/sh consul:x:900:900::/etc/consul.d:/bin/false > etc/passwd
printf '%s\n' root:x:0: consul:x:900: keys:x:901: > etc/group
echo 'nameserver 10.87.0.1' > etc/resolv.conf
echo '127.0.0.1 localhost' > etc/hosts
cp /etc/os-release etc/
tr -d - < /proc/sys/kernel/random/uuid > etc/machine-id
chown 900:900 opt/consul

units=host/lib/systemd/system
mv /run/units/* $units
for target in sysinit basic network-online; do
  printf '[Unit]\nDefaultDependencies=no\n' > $units/$target.target
done
cat > $units/systemd-journald.socket <<'END'
[Unit]
DefaultDependencies=no
[Socket]
ListenStream=/run/systemd/journal/stdout
ListenDatagram=/run/systemd/journal/socket
PassCredentials=yes
END
cat > $units/systemd-journald.service <<'END'
[Unit]
DefaultDependencies=no
Requires=systemd-journald.socket
After=systemd-journald.socket
[Service]
Type=notify
ExecStart=/usr/lib/systemd/systemd-journald
StandardOutput=null
END

pivot_root . old
umount --lazy /old
exec env -i container=test /usr/lib/systemd/systemd --system --unit=systemd-journald.service
