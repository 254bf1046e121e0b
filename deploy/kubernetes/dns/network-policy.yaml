# Admits anybody at the clients' DNS port. The cluster's own DNS asks on behalf of every pod, often from a node's address.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: consul-dns
  namespace: consul
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: consul-client}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - {port: 8600, protocol: UDP}
        - {port: 8600, protocol: TCP}
