# A client whose own container runs nothing but Consul: "prepare" does its work beforehand.
# Both containers need Consul's settings, so those are in a file.
apiVersion: v1
kind: ConfigMap
metadata:
  name: prepared-client
data:
  client.hcl: |
    data_dir             = "/consul/data"
    retry_join           = ["consul-server"]
    disable_update_check = true
    acl {
      enabled        = true
      default_policy = "deny"
    }
    tls {
      internal_rpc {
        ca_file                = "/consul/secrets/ca.pem"
        cert_file              = "/consul/secrets/tls.crt"
        key_file               = "/consul/secrets/tls.key"
        verify_incoming        = true
        verify_outgoing        = true
        verify_server_hostname = true
      }
    }
---
apiVersion: v1
kind: Pod
metadata:
  name: prepared-client
  labels: {consul-agent: "true"}
spec:
  automountServiceAccountToken: false
  securityContext:
    runAsNonRoot: true
    runAsUser: 100
    runAsGroup: 1000
    fsGroup: 1000
    seccompProfile: {type: RuntimeDefault}
  initContainers:
    - name: prepare
      image: consul-init
      imagePullPolicy: IfNotPresent
      args: [prepare, --gossip-key-file=/consul/gossip/key, --, consul, agent, -config-dir=/consul/config]
      volumeMounts:
        - {name: config, mountPath: /consul/config}
        - {name: secrets, mountPath: /consul/secrets}
        - {name: data, mountPath: /consul/data}
        - {name: gossip, mountPath: /consul/gossip}
      securityContext: &restricted
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
  containers:
    - name: consul
      image: hashicorp/consul:1.14.11
      # The generated file comes first, so that your own settings win.
      command: [consul, agent, -config-file=/consul/data/consul-init/agent.json, -config-dir=/consul/config]
      volumeMounts:
        - {name: config, mountPath: /consul/config}
        - {name: secrets, mountPath: /consul/secrets}
        - {name: data, mountPath: /consul/data}
      securityContext: *restricted
  volumes:
    - name: config
      projected:
        defaultMode: 0440
        sources: [configMap: {name: prepared-client}, secret: {name: consul-client-acl}]
    - name: secrets
      projected:
        defaultMode: 0440
        sources: [secret: {name: consul-ca}, secret: {name: consul-client-tls}]
    - {name: data, emptyDir: {}}
    - name: gossip
      secret: {secretName: consul-gossip, defaultMode: 0440}
