apiVersion: v1
kind: Service
metadata:
  name: consul-server
spec:
  clusterIP: None
  # No server is ready before there is a leader, and there is no leader before they find each other.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: consul-server}
  ports:
    - {name: https, port: 8501}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: consul-server
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: consul-server}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: consul-server
spec:
  serviceName: consul-server
  replicas: 3
  # One at a time, the first server would wait for peers that are never created.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: consul-server}
  template:
    metadata:
      labels: {app.kubernetes.io/name: consul-server}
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
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app.kubernetes.io/name: consul-server}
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
            - -server
            - -bootstrap-expect=3
            - -retry-join=consul-server
            # A leave would forget the clients. If all servers left at once, none would ever find them again.
            - -rejoin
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
            # A leave has already given clients 3s to move on. The default of 5s more only slows a rollout.
            - -hcl=performance { leave_drain_time = "1s" }
            # A server that crashes keeps its vote, and so counts again as soon as it is back.
            - -hcl=autopilot { min_quorum = 3 }
            # A server that left votes again this long after it has caught up. The default is 10s.
            - -hcl=autopilot { server_stabilization_time = "2s" }
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - {name: CONSUL_HTTP_ADDR, value: "https://localhost:8501"}
            - {name: CONSUL_CACERT, value: /consul/secrets/ca.pem}
            - {name: CONSUL_HTTP_TOKEN_FILE, value: /consul/secrets/token}
          ports:
            - {name: https, containerPort: 8501}
          # A returning server knows the leader before it votes. Without --voter,
          # a rollout may stop the next server in between. With it, minReadySeconds only adds time.
          readinessProbe:
            exec:
              command: [consul-init, probe, --voter, --timeout=2s, --grace=15s]
            periodSeconds: 2
            timeoutSeconds: 5
          # A leader that leaves hands over first, and clients stop using a server before it goes.
          # One that is only stopped fails writes. So can leave_on_terminate, which a SIGPIPE cuts short.
          lifecycle:
            preStop:
              exec:
                command: [consul-init, leave, --server, --timeout=25s]
          resources:
            requests: {cpu: 100m, memory: 128Mi}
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
              - secret: {name: consul-server-tls}
              - secret: {name: consul-management}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
