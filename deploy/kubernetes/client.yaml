apiVersion: v1
kind: Service
metadata:
  name: consul-client
spec:
  # Each pod reaches the agent on its own node, with no host port.
  internalTrafficPolicy: Local
  selector: {app.kubernetes.io/name: consul-client}
  ports:
    - {name: https, port: 8501}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: consul-client
  # up.sh applies it once the servers have issued the tokens.
  labels: {needs-token: "true"}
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
            - -config-file=/consul/secrets/token.hcl
            - -hcl=acl { enabled = true, default_policy = "deny" }
            - -hcl=ports { http = -1, https = 8501 }
            - -hcl=tls { defaults { ca_file = "/consul/secrets/ca.pem", cert_file = "/consul/secrets/tls.crt", key_file = "/consul/secrets/tls.key" } }
            # Agents prove themselves with a certificate. Callers of the HTTPS API do so with a token.
            - -hcl=tls { internal_rpc { verify_incoming = true, verify_outgoing = true, verify_server_hostname = true } }
            - -hcl=disable_update_check=true
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - {name: CONSUL_HTTP_ADDR, value: "https://localhost:8501"}
            - {name: CONSUL_CACERT, value: /consul/secrets/ca.pem}
            - {name: CONSUL_HTTP_TOKEN_FILE, value: /consul/secrets/client-leave.token}
          ports:
            - {name: https, containerPort: 8501}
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
            - {name: secrets, mountPath: /consul/secrets, readOnly: true}
            - {name: data, mountPath: /consul/data}
            - {name: tmp, mountPath: /tmp} # for the state of probe --grace
          securityContext: *restricted
      volumes:
        - {name: consul-init, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - name: gossip
          secret: {secretName: consul-gossip, defaultMode: 0440}
        - name: secrets
          projected:
            defaultMode: 0440
            sources:
              - secret: {name: consul-ca}
              - secret: {name: consul-client-tls}
              - secret: {name: consul-client-acl}
              - secret: {name: consul-client-tokens}
        - {name: data, emptyDir: {}}
