# Limits who may connect to the agents. It has no effect unless the cluster's network plugin enforces policies.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: consul-agents
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [consul-server, consul-client]}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - {key: app.kubernetes.io/name, operator: In, values: [consul-server, consul-client]}
        # Other agents in this namespace.
        - podSelector:
            matchLabels: {consul-agent: "true"}
      ports:
        - {port: 8300, protocol: TCP} # RPC and raft
        - {port: 8301, protocol: TCP} # gossip
        - {port: 8301, protocol: UDP}
        - {port: 8302, protocol: TCP} # the servers' WAN gossip
        - {port: 8302, protocol: UDP}
        - {port: 8501, protocol: TCP} # HTTPS
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: consul-api
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: consul-client}
  policyTypes: [Ingress]
  ingress:
    # Labelled pods, in any namespace.
    - from:
        - namespaceSelector: {}
          podSelector:
            matchLabels: {consul-access: "true"}
      ports:
        - {port: 8501, protocol: TCP}
