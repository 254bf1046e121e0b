#!/bin/sh
# Leaves no unit that needs the binary. dpkg passes "remove", and rpm 0, unless this is an upgrade.
# A failure here must not block the removal.
set -e

case $1 in
  remove | 0)
    # It says why if it fails, as it does when the drop-in is the user's own.
    /usr/share/consul-init/drop-in off || true
    if [ -d /run/systemd/system ] && ! systemctl disable --now consul-init-watch.service; then
      echo "consul-init: could not stop consul-init-watch.service. Stop and disable it yourself." >&2
    fi
    ;;
esac
