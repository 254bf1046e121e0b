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
---
apiVersion: v1
kind: Pod
metadata:
  name: prepared-client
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
        - {name: data, mountPath: /consul/data}
      securityContext: *restricted
  volumes:
    - {name: config, configMap: {name: prepared-client}}
    - {name: data, emptyDir: {}}
    - name: gossip
      secret: {secretName: consul-gossip, defaultMode: 0440}
