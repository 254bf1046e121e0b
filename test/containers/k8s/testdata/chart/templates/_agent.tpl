{{- define "labels" -}}
{chart: consul-helm, component: {{ . }}}
{{- end }}

{{- define "pod" -}}
securityContext: {runAsUser: 100, runAsGroup: 1000, fsGroup: 1000}
terminationGracePeriodSeconds: 30
containers:
  - name: consul
    image: {{ .global.image }}
    command:
      - /bin/sh
      - -ec
      - exec /usr/local/bin/docker-entrypoint.sh consul agent {{ .flags }} -advertise="$POD_IP" -encrypt="$GOSSIP_KEY"
        -client=0.0.0.0 -data-dir=/consul/data -config-dir=/consul/config -retry-join=consul-server.consul.svc:8301
    env:
      - {name: CONSUL_DISABLE_PERM_MGMT, value: "true"}
      - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
      - {name: GOSSIP_KEY, valueFrom: {secretKeyRef: {name: {{ .global.gossipEncryption.secretName }}, key: {{ .global.gossipEncryption.secretKey }}}}}
    readinessProbe:
      exec:
        command: [/bin/sh, -ec, "curl --silent 127.0.0.1:8500/v1/status/leader | grep :8300"]
      periodSeconds: 3
      timeoutSeconds: 5
    securityContext: {readOnlyRootFilesystem: true}
    volumeMounts:
      - {name: {{ .data }}, mountPath: /consul/data}
      - {name: config, mountPath: /consul/config}
      - {name: extra-config, mountPath: /consul/extra-config}
volumes:
  - {name: config, configMap: {name: {{ .config }}}}
  - {name: extra-config, emptyDir: {}}
{{- end }}
