#!/bin/sh
# Puts consul-init in front of the agent of consul.service, or takes it away, from the next restart on.
set -eu

ours=/usr/share/consul-init/consul-init.conf
link=/etc/systemd/system/consul.service.d/consul-init.conf
packaged='/usr/bin/consul agent -config-dir=/etc/consul.d/'

fail() {
  echo "$0: $1" >&2
  exit "$2"
}

is_on() { [ "$(readlink "$link")" = "$ours" ]; }

reload() { if [ -d /run/systemd/system ]; then systemctl daemon-reload; fi; }

case "$*" in
  on)
    if ! is_on; then
      [ ! -e "$link" ] || fail "$link exists, and is not the package's. Delete it, or keep it and name /usr/bin/consul-init there." 78
      reload
      # The drop-in replaces the command. An agent that lost its own flags might start on other data.
      case $(systemctl show --property ExecStart consul.service) in
        *"argv[]=$packaged ;"* | *"argv[]=${packaged%/} ;"*) ;;
        *) fail "consul.service is missing, or does not run \`$packaged\`. Copy $ours to $link, and put your own command in it." 78 ;;
      esac
      mkdir -p "${link%/*}"
      ln -s "$ours" "$link"
    fi
    reload
    echo "consul-init is on from Consul's next restart."
    ;;
  off)
    if is_on; then
      rm "$link"
      reload
      echo "consul-init is off from Consul's next restart."
    elif [ -e "$link" ]; then
      fail "$link is not the package's, and stays. Delete it and run \`systemctl daemon-reload\`." 78
    fi
    ;;
  *) fail "give on or off." 64 ;;
esac
