# Lets pods with the label consul-metrics: "true" scrape watch, and Consul's own metrics, which need a token.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: consul-metrics
  namespace: consul
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [consul-server, consul-client]}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector: {}
          podSelector:
            matchLabels: {consul-metrics: "true"}
      ports:
        - {port: 9501, protocol: TCP}
        - {port: 8501, protocol: TCP}
