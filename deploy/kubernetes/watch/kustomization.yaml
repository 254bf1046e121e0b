# Puts `consul-init watch` beside each agent, and turns Consul's own metrics on: see docs/watch.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - network-policy.yaml
patches:
  - target: {kind: StatefulSet|DaemonSet, name: consul-server|consul-client}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: '-hcl=telemetry { prometheus_retention_time = "2m", disable_hostname = true }'}
      # The sidecar reads the agent's command line and files through /proc, so it needs no copy of them.
      - {op: add, path: /spec/template/spec/shareProcessNamespace, value: true}
      - op: add
        path: /spec/template/spec/containers/-
        value:
          name: watch
          image: consul-init
          imagePullPolicy: IfNotPresent
          args: [watch, "--listen=:9501"]
          ports:
            - {name: watch, containerPort: 9501}
          resources:
            requests: {cpu: 5m, memory: 24Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
