# Lets any pod write to Consul and read its gossip key, with no token and over plain HTTP on port 8500.
# It is for a cluster whose callers have no tokens yet: see docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: StatefulSet|DaemonSet, name: consul-server|consul-client}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: '-hcl=ports { http = 8500 }'}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: '-hcl=acl { default_policy = "allow" }'}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: '-hcl=tls { internal_rpc { verify_incoming=false } }'}
  - target: {kind: Service, name: consul-server|consul-client}
    patch: |
      - {op: add, path: /spec/ports/-, value: {name: http, port: 8500}}
  - target: {kind: NetworkPolicy, name: consul-agents}
    patch: |
      - {op: replace, path: /spec/ingress, value: [{}]}
