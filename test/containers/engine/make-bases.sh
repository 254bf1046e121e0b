# Makes stand-ins for the images that a user would pull.
root=/run/base-root
mkdir -p "$root"/{bin,etc,usr/bin,usr/local/bin}
mkdir -m 1777 "$root/tmp"

add_program() {
  cp "$1" "$root$2"
  for library in $(ldd "$1" 2>/dev/null | grep -o '/[^ ]*'); do
    cp --parents --dereference "$library" "$root"
  done
}

# import NAME [INSTRUCTION...]
import() {
  local name=$1
  shift
  tar -C "$root" -c . | podman import --quiet "${@/#/--change=}" - "$name"
}

add_program "$BUSYBOX" /bin/busybox
chroot "$root" /bin/busybox --install -s /bin
echo 'root:x:0:0::/root:/bin/sh' > "$root/etc/passwd"
echo 'root:x:0:' > "$root/etc/group"

import "$PAUSE_IMAGE" 'ENTRYPOINT ["/bin/sleep", "infinity"]'
import "$GO_IMAGE" 'ENV PATH=/usr/local/go/bin:/bin' 'ENV GOPATH=/go' 'ENV GOCACHE=/go/cache' \
  'ENV GOPROXY=off' 'ENV GOTOOLCHAIN=local'

# The official image's layout: its paths, user, volume and command. Its script is never meant to run.
add_program "$CONSUL" /bin/consul
add_program "$DUMB_INIT" /usr/bin/dumb-init
echo 'consul:x:100:1000::/home/consul:/bin/false' >> "$root/etc/passwd"
echo 'consul:x:1000:consul' >> "$root/etc/group"
mkdir -p "$root"/consul/{config,data}
chown -R 100:1000 "$root/consul"
printf '#!/bin/sh\necho "the entrypoint of the base image ran" >&2\nexit 1\n' > "$root/usr/local/bin/docker-entrypoint.sh"
chmod +x "$root/usr/local/bin/docker-entrypoint.sh"
import "$CONSUL_IMAGE" 'ENV PATH=/usr/local/bin:/usr/bin:/bin' 'VOLUME /consul/data' \
  'ENTRYPOINT ["docker-entrypoint.sh"]' 'CMD ["agent", "-dev", "-client", "0.0.0.0"]'

rm -r "$root"
