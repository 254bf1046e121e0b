# An example of a workload that crashes when Consul has no leader. Copy its initContainer.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: example-app
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: example-app}
  template:
    metadata:
      labels: {app.kubernetes.io/name: example-app}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: wait
          image: consul-init
          imagePullPolicy: IfNotPresent
          args: [wait, --timeout=10m]
          env: &consul
            - {name: CONSUL_HTTP_ADDR, value: "consul-client:8500"}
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
          securityContext: *restricted
