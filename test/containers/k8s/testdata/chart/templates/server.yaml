{{- if .Values.server.enabled }}
apiVersion: v1
kind: ConfigMap
metadata: {name: consul-server-config, labels: {{ include "labels" "server" }}}
data:
  server.json: '{"leave_on_terminate": true}'
  extra-from-values.json: {{ quote .Values.server.extraConfig }}
---
apiVersion: v1
kind: Service
metadata: {name: consul-server}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{ include "labels" "server" }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: consul-server, labels: {{ include "labels" "server" }}}
spec:
  serviceName: consul-server
  podManagementPolicy: Parallel
  replicas: 3
  selector: {matchLabels: {{ include "labels" "server" }}}
  template:
    metadata: {labels: {{ merge (include "labels" "server" | fromYaml) .Values.server.extraLabels | toJson }}}
    spec:
      {{- include "pod" (dict "global" .Values.global "flags" "-server -bootstrap-expect=3" "data" "data-consul" "config" "consul-server-config") | nindent 6 }}
  volumeClaimTemplates:
    - metadata: {name: data-consul}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
{{- end }}
