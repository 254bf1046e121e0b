# The values of a release that has never heard of consul-init. The ACL token guards nothing but the test's own cluster.
global:
  name: consul
  image: test/consul:stock
  gossipEncryption: {secretName: their-gossip, secretKey: theirs}
connectInject: {enabled: false}
server:
  replicas: 3
  affinity: null
  storage: 1Gi
  extraLabels: {app.kubernetes.io/name: consul-server}
  extraConfig: |
    {"disable_update_check": true, "limits": {"kv_max_value_size": 1000000},
     "acl": {"enabled": true, "default_policy": "deny", "tokens": {"initial_management": "chart-test", "agent": "chart-test"}}}
client:
  enabled: true
  extraConfig: |
    {"disable_update_check": true, "acl": {"enabled": true, "default_policy": "deny", "tokens": {"agent": "chart-test"}}}
