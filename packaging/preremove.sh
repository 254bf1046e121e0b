#!/bin/sh
# Leaves no unit that needs the binary. dpkg passes "remove", and rpm 0, unless this is an upgrade.
set -e

case $1 in
  remove | 0)
    # It has said why, if the drop-in is the user's own.
    /usr/share/consul-init/drop-in off || true
    if [ -d /run/systemd/system ]; then
      systemctl disable --now consul-init-watch.service
    fi
    ;;
esac
