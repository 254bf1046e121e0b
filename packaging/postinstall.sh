#!/bin/sh
# After an upgrade, moves a running watch to the new binary. It starts nothing, and never touches Consul.
# A failure here must not leave the package half installed.
set -e

if [ -d /run/systemd/system ]; then
  if ! systemctl daemon-reload || ! systemctl try-restart consul-init-watch.service; then
    echo "consul-init: could not restart consul-init-watch.service. If it runs, restart it yourself." >&2
  fi
fi
