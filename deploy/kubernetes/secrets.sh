# shellcheck shell=sh
# The part of up.sh that makes Secrets. They travel through pipes and a private directory, never in an argument.

private=$(mktemp -d)
trap 'rm -r "$private"' EXIT
trap 'exit 1' HUP INT TERM

# lacks ends the script if the cluster cannot be asked: that must not pass for a missing Secret.
lacks() {
  found=$(k get secret "$1" --ignore-not-found --output=name) || exit
  [ -z "$found" ]
}

value() { k get secret "$1" --output=go-template --template="{{index .data \"$2\" | base64decode}}"; }

# store writes a Secret in one step. A client-side apply would copy it into an annotation.
store() {
  k create secret "$@" --dry-run=client --output=json > "$private/secret.json"
  k apply --server-side --force-conflicts --filename="$private/secret.json"
}

new_key() { openssl ecparam -name prime256v1 -genkey -noout -out "$1"; }

make_ca() {
  printf '%s\n' '[req]' distinguished_name=ca '[ca]' basicConstraints=critical,CA:true keyUsage=critical,keyCertSign,cRLSign \
    subjectKeyIdentifier=hash > "$private/ca.conf"
  new_key "$private/ca.key"
  openssl req -x509 -sha256 -days 1825 -subj '/CN=Consul Agent CA' -config "$private/ca.conf" -extensions ca -key "$private/ca.key" -out "$private/ca.pem"
  k create secret tls consul-ca-key --cert="$private/ca.pem" --key="$private/ca.key"
}

make_certificate() {
  ! lacks consul-ca-key || fail "the Secret consul-ca-key is missing. Make it from your CA: kubectl --namespace $namespace create secret tls consul-ca-key --cert=FILE --key=FILE"
  value consul-ca-key tls.crt > "$private/ca.pem"
  value consul-ca-key tls.key > "$private/ca.key"
  name=$1.${datacenter:-dc1}.consul
  printf '%s\n' keyUsage=critical,digitalSignature extendedKeyUsage=serverAuth,clientAuth \
    "subjectAltName=DNS:$name,DNS:consul-$1.$namespace,DNS:localhost,IP:127.0.0.1" > "$private/agent.conf"
  new_key "$private/agent.key"
  openssl req -new -subj "/CN=$name" -key "$private/agent.key" -out "$private/agent.csr"
  openssl x509 -req -sha256 -days 365 -set_serial "0x$(openssl rand -hex 16)" -CA "$private/ca.pem" -CAkey "$private/ca.key" \
    -extfile "$private/agent.conf" -in "$private/agent.csr" -out "$private/agent.pem"
  store tls "consul-$1-tls" --cert="$private/agent.pem" --key="$private/agent.key"
}

make_secrets() {
  if lacks consul-gossip; then
    openssl rand -base64 -out "$private/key" 32
    k create secret generic consul-gossip --from-file="$private/key"
  fi
  if lacks consul-management; then
    random=$(openssl rand -hex 16)
    token=$(printf '%s\n' "$random" | sed 's/\(.\{8\}\)\(....\)\(....\)\(....\)/\1-\2-\3-\4-/')
    printf %s "$token" > "$private/token"
    printf 'acl { tokens { initial_management = "%s", agent = "%s" } }\n' "$token" "$token" > "$private/token.hcl"
    k create secret generic consul-management --from-file="$private/token" --from-file="$private/token.hcl"
  fi
  if lacks consul-ca; then
    if lacks consul-ca-key; then make_ca; fi
    value consul-ca-key tls.crt > "$private/ca.pem"
    k create secret generic consul-ca --from-file="$private/ca.pem"
  fi
  for role in server client; do
    if lacks consul-$role-tls; then make_certificate $role; fi
  done
}

in_server() { k exec --stdin consul-server-0 -- "$@"; }

# make_token POLICY SECRET FILE FORMAT keeps a stored token for as long as the cluster knows it.
make_token() {
  if ! lacks "$2"; then
    stored=$(value "$2" "$3")
    answer=$(printf '%s\n' "$stored" | sed 's/.*"\(.*\)".*/\1/' | in_server consul acl token read -self -token-file=/dev/stdin 2>&1 > /dev/null) && return
    case $answer in
      *'ACL not found'*) ;;
      *) fail "the token in $2 could not be checked: $answer. Run this again." ;;
    esac
  fi
  in_server consul acl policy read -name="$1" < /dev/null > /dev/null 2>&1 ||
    in_server consul acl policy create -name="$1" -rules=- < "deploy/kubernetes/policies/$1.hcl" > /dev/null
  issued=$(in_server consul acl token create -policy-name="$1" -description="$1" < /dev/null)
  # shellcheck disable=SC2059 # the format is ours
  printf "$4" "$(printf '%s\n' "$issued" | sed -n 's/^SecretID: *//p')" > "$private/$3"
  store generic "$2" --from-file="$private/$3"
}

make_tokens() {
  make_token client consul-client-acl token.hcl 'acl { tokens { agent = "%s" } }\n'
  make_token client-leave consul-client-tokens client-leave.token %s
  make_token app example-app-token app.token %s
  # shellcheck disable=SC2154 # up.sh has rendered the objects
  case $objects in
    *consul-dns-acl*) make_token dns consul-dns-acl token.hcl 'acl { tokens { default = "%s" } }\n' ;;
  esac
}
