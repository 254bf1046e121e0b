# Builds test/consul:stock: the stand-in for Consul's image, with the curl and the working entrypoint that the chart needs.
context=$(mktemp -d)
mkdir -p "$context/usr/local/bin"
cp --parents --dereference /usr/bin/curl $(ldd /usr/bin/curl | grep -o '/[^ ]*') "$context"
printf '#!/usr/bin/dumb-init /bin/sh\nexec "$@"\n' > "$context/usr/local/bin/docker-entrypoint.sh"
chmod +x "$context/usr/local/bin/docker-entrypoint.sh"
printf 'FROM %s\nCOPY . /\n' "$CONSUL_IMAGE" | podman build --tag test/consul:stock --file - "$context"
