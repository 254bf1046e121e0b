# What post-render.sh changes in the chart's servers.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [rendered.yaml]
patches:
  - target: {kind: StatefulSet, labelSelector: "chart=consul-helm,component=server"}
    patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: servers}
      spec:
        template:
          spec:
            # The hook's two time limits, and a little more.
            terminationGracePeriodSeconds: 60
            containers:
              - name: consul
                # The chart's probe calls a server ready before it votes.
                readinessProbe:
                  exec:
                    command: [consul-init, probe, --voter, --timeout=4s, --grace=15s, --state-file=/consul/extra-config/.ready]
                  timeoutSeconds: 5
                # The wait paces even a rollout whose new pods lack that probe, as when you go back.
                # Beside the only server it fails at once, and the server stops without leaving.
                lifecycle:
                  preStop:
                    exec:
                      command:
                        - /bin/sh
                        - -ec
                        - |
                          consul-init wait --can-stop --timeout=30s
                          if [ -e /consul/leave/token ]; then export CONSUL_HTTP_TOKEN_FILE=/consul/leave/token; fi
                          exec consul-init leave --server --timeout=25s
                volumeMounts:
                  - {name: consul-init-leave, mountPath: /consul/leave, readOnly: true}
            volumes:
              - name: consul-init-leave
                secret: {secretName: consul-init-leave, optional: true}
  # Consul reads consul-init.json before server.extraConfig, which therefore wins.
  # Without rejoin_after_leave, a server that left would forget the clients.
  - target: {kind: ConfigMap, name: ".*-server-config", labelSelector: "chart=consul-helm,component=server"}
    patch: |
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: servers}
      data:
        consul-init.json: '{"rejoin_after_leave": true, "performance": {"leave_drain_time": "1s"}}'
        # The chart's server.json sets this, and a server would then leave on SIGTERM even if the hook has refused.
        # Consul reads a directory in the order of its names, and the last file wins.
        zz-consul-init.json: '{"leave_on_terminate": false}'
