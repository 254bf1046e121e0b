# The base with TLS, default-deny ACLs and a NetworkPolicy. docs/kubernetes-secure.md makes the Secrets.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: consul
resources:
  - ../kubernetes
  - network-policy.yaml
# The name holds a hash of the file, so a change to it rolls the agents.
configMapGenerator:
  - name: consul-security
    files: [security.hcl]
patches:
  - target: {kind: Service}
    patch: |
      - {op: replace, path: /spec/ports, value: [{name: https, port: 8501}]}
  - target: {kind: StatefulSet|DaemonSet}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: -config-dir=/consul/config}
      - {op: replace, path: /spec/template/spec/containers/0/ports, value: [{name: https, containerPort: 8501}]}
  - patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: consul-server}
      spec:
        template:
          spec:
            containers:
              - name: consul
                env:
                  - {name: CONSUL_HTTP_ADDR, value: "https://localhost:8501"}
                  - {name: CONSUL_CACERT, value: /consul/secrets/ca.pem}
                  - {name: CONSUL_HTTP_TOKEN_FILE, value: /consul/secrets/probe.token}
                lifecycle:
                  preStop:
                    exec:
                      command:
                        - env
                        - CONSUL_HTTP_TOKEN_FILE=/consul/secrets/server-leave.token
                        - consul-init
                        - leave
                        - --server
                        - --timeout=25s
                volumeMounts:
                  - {name: config, mountPath: /consul/config, readOnly: true}
                  - {name: secrets, mountPath: /consul/secrets, readOnly: true}
            volumes:
              - name: config
                projected:
                  defaultMode: 0440
                  sources:
                    - configMap: {name: consul-security}
                    # Only running servers can issue tokens, so they first start without any.
                    - secret: {name: consul-server-acl, optional: true}
              - name: secrets
                projected:
                  defaultMode: 0440
                  sources:
                    - secret: {name: consul-ca}
                    - secret: {name: consul-server-tls}
                    - secret: {name: consul-server-tokens, optional: true}
  - patch: |
      apiVersion: apps/v1
      kind: DaemonSet
      metadata: {name: consul-client}
      spec:
        template:
          spec:
            containers:
              - name: consul
                env:
                  - {name: CONSUL_HTTP_ADDR, value: "https://localhost:8501"}
                  - {name: CONSUL_CACERT, value: /consul/secrets/ca.pem}
                  - {name: CONSUL_HTTP_TOKEN_FILE, value: /consul/secrets/client-leave.token}
                volumeMounts:
                  - {name: config, mountPath: /consul/config, readOnly: true}
                  - {name: secrets, mountPath: /consul/secrets, readOnly: true}
            volumes:
              - name: config
                projected:
                  defaultMode: 0440
                  sources:
                    - configMap: {name: consul-security}
                    - secret: {name: consul-client-acl}
              - name: secrets
                projected:
                  defaultMode: 0440
                  sources:
                    - secret: {name: consul-ca}
                    - secret: {name: consul-client-tls}
                    - secret: {name: consul-client-tokens}
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: example-app}
      spec:
        template:
          metadata:
            # The NetworkPolicy lets pods with this label reach the clients.
            labels: {consul-access: "true"}
          spec:
            securityContext: {fsGroup: 65532}
            initContainers:
              - name: wait
                env:
                  - {name: CONSUL_HTTP_ADDR, value: "https://consul-client.consul:8501"}
                  - {name: CONSUL_CACERT, value: /consul/access/ca.pem}
                volumeMounts:
                  - {name: access, mountPath: /consul/access, readOnly: true}
            containers:
              - name: app
                env:
                  - {name: CONSUL_HTTP_ADDR, value: "https://consul-client.consul:8501"}
                  - {name: CONSUL_CACERT, value: /consul/access/ca.pem}
                  - {name: CONSUL_HTTP_TOKEN_FILE, value: /consul/access/app.token}
                volumeMounts:
                  - {name: access, mountPath: /consul/access, readOnly: true}
            volumes:
              - name: access
                projected:
                  defaultMode: 0440
                  sources:
                    - secret: {name: consul-ca}
                    - secret: {name: example-app-token}
