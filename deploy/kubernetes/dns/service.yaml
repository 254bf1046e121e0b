# Any node's client may answer, so lookups go on while one of them restarts.
apiVersion: v1
kind: Service
metadata:
  name: consul-dns
  namespace: consul
spec:
  selector: {app.kubernetes.io/name: consul-client}
  ports:
    - {name: dns, port: 53, targetPort: 8600, protocol: UDP}
    - {name: dns-tcp, port: 53, targetPort: 8600, protocol: TCP}
