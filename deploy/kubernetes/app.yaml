# An example of a workload that crashes when Consul has no leader. Copy its initContainer.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: example-app
  labels: {needs-token: "true"}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: example-app}
  template:
    metadata:
      # The NetworkPolicy lets pods with the second label reach the clients.
      labels: {app.kubernetes.io/name: example-app, consul-access: "true"}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: wait
          image: consul-init
          imagePullPolicy: IfNotPresent
          args: [wait, --timeout=10m]
          env: &consul
            - {name: CONSUL_HTTP_ADDR, value: "https://consul-client.consul:8501"}
            - {name: CONSUL_CACERT, value: /consul/access/ca.pem}
            - {name: CONSUL_HTTP_TOKEN_FILE, value: /consul/access/app.token}
          volumeMounts: &access
            - {name: access, mountPath: /consul/access, readOnly: true}
          securityContext: &restricted
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        - name: app
          image: hashicorp/consul:1.14.11
          command: [dumb-init, sh, -ec]
          args:
            - |
              consul kv put example-app/started-by "$HOSTNAME"
              exec sleep infinity
          env: *consul
          volumeMounts: *access
          securityContext: *restricted
      volumes:
        - name: access
          projected:
            defaultMode: 0440
            sources:
              - secret: {name: consul-ca}
              - secret: {name: example-app-token}
