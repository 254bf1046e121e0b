# Serves Consul's DNS from the clients, as the Service consul-dns: see docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - service.yaml
  - network-policy.yaml
patches:
  # A DNS query carries no token, so Consul answers it with the agent's default token. up.sh makes that Secret.
  - target: {kind: DaemonSet, name: consul-client}
    patch: |
      apiVersion: apps/v1
      kind: DaemonSet
      metadata:
        name: consul-client
      spec:
        template:
          spec:
            containers:
              - name: consul
                volumeMounts:
                  - {name: dns, mountPath: /consul/dns, readOnly: true}
            volumes:
              - name: dns
                secret: {secretName: consul-dns-acl, defaultMode: 0440}
  - target: {kind: DaemonSet, name: consul-client}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: -config-file=/consul/dns/token.hcl}
