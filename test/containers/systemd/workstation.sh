# What the workstation's shell has in place of SSH and a compiler.
# $HOSTS has a script for each host, which runs bash there.

ssh() {
  local host=$1
  shift
  "$HOSTS/$host" -euo pipefail -c "cd; $*"
}

# scp FILE... HOST:DIRECTORY, or scp HOST:DIRECTORY/PATTERN .
scp() {
  local target=${*: -1} file
  if [[ $target == . ]]; then
    local path=${1#*:}
    ssh "${1%%:*}" "cd ${path%/*}; tar -c ${path##*/}" | tar -x
    return
  fi
  for file in "${@:1:$#-1}"; do
    tar -C "$(dirname "$file")" -c "$(basename "$file")" | ssh "${target%%:*}" "tar -C ./${target#*:} -x"
  done
}

make() {
  [[ $* == build ]]
  install -D "$BUILT" bin/consul-init
}
