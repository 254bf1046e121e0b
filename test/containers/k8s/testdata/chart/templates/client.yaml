apiVersion: v1
kind: ConfigMap
metadata: {name: consul-client-config, labels: {{ include "labels" "client" }}}
data:
  extra-from-values.json: {{ quote .Values.client.extraConfig }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: consul-client, labels: {{ include "labels" "client" }}}
spec:
  selector: {matchLabels: {{ include "labels" "client" }}}
  template:
    metadata: {labels: {{ include "labels" "client" }}}
    spec:
      {{- include "pod" (dict "global" .Values.global "flags" "-node=node-1" "data" "data" "config" "consul-client-config") | nindent 6 }}
        - {name: data, emptyDir: {}}
