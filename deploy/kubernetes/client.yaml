apiVersion: v1
kind: Service
metadata:
  name: consul-client
spec:
  # Each pod reaches the agent on its own node, with no host port.
  internalTrafficPolicy: Local
  selector: {app.kubernetes.io/name: consul-client}
  ports:
    - {name: http, port: 8500}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: consul-client
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: consul-client}
  template:
    metadata:
      labels: {app.kubernetes.io/name: consul-client}
      annotations: {kubectl.kubernetes.io/default-container: consul}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 100
        runAsGroup: 1000
        fsGroup: 1000
        # Otherwise each mount makes the files with mode 0600 readable by the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: install
          image: consul-init
          imagePullPolicy: IfNotPresent
          args: [install, /opt/consul-init]
          volumeMounts:
            - {name: consul-init, mountPath: /opt/consul-init}
          securityContext: &restricted
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        - name: consul
          image: hashicorp/consul:1.14.11
          command:
            - consul-init
            - run
            - --gossip-key-file=/consul/gossip/key
            - --require-encryption
            - --
          args:
            - consul
            - agent
            # The next pod on this node takes the name over.
            - -node=$(NODE_NAME)
            - -retry-join=consul-server
            - -advertise=$(POD_IP)
            - -client=0.0.0.0
            - -data-dir=/consul/data
            - -hcl=disable_update_check=true
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
          ports:
            - {name: http, containerPort: 8500}
          readinessProbe:
            exec:
              command: [consul-init, probe, --timeout=2s, --grace=15s]
            periodSeconds: 3
            timeoutSeconds: 5
          lifecycle:
            preStop:
              exec:
                command: [consul-init, leave, --timeout=10s]
          resources:
            requests: {cpu: 50m, memory: 64Mi}
          volumeMounts:
            # One file, so that it is on the PATH and hides nothing of the image.
            - {name: consul-init, mountPath: /usr/local/bin/consul-init, subPath: consul-init, readOnly: true}
            - {name: gossip, mountPath: /consul/gossip, readOnly: true}
            - {name: data, mountPath: /consul/data}
            - {name: tmp, mountPath: /tmp} # for the state of probe --grace
          securityContext: *restricted
      volumes:
        - {name: consul-init, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - name: gossip
          secret: {secretName: consul-gossip, defaultMode: 0440}
        - {name: data, emptyDir: {}}
