# The shape of a rendered consul-k8s chart, with made-up values.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: shop-consul-server
  namespace: infra
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-consul-server-config
  namespace: infra
data:
  server.json: |
    {
      "server": true,
      "bootstrap_expect": 3,
      "datacenter": "dc1",
      "domain": "consul",
      "data_dir": "/consul/data",
      "bind_addr": "0.0.0.0",
      "client_addr": "0.0.0.0",
      "retry_join": ["shop-consul-server.infra.svc:8301"],
      "ports": {"serf_lan": 8301, "grpc": 8502, "grpc_tls": -1},
      "connect": {"enabled": true},
      "leave_on_terminate": true,
      "autopilot": {"min_quorum": 2},
      "recursors": []
    }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-consul-server-tmp-config
  namespace: infra
data:
  extra-from-values.json: |-
    {"node_meta": {"host": "HOST_IP"}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-consul-client-config
  namespace: infra
data:
  client.json: |-
    {"check_update_interval": "0s"}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-consul-client-tmp-config
  namespace: infra
data:
  extra-from-values.json: |-
    {}
---
apiVersion: v1
kind: Service
metadata:
  name: shop-consul-server
  namespace: infra
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  ports:
    - {name: http, port: 8500}
    - {name: serflan-tcp, port: 8301}
  selector:
    app: consul
    release: "shop"
    component: server
---
apiVersion: v1
kind: Service
metadata:
  name: shop-consul-dns
  namespace: infra
spec:
  ports:
    - {name: dns-udp, port: 53, protocol: UDP}
  selector:
    app: consul
    hasDNS: "true"
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: shop-consul-server
  namespace: infra
spec:
  serviceName: shop-consul-server
  podManagementPolicy: Parallel
  replicas: 3
  template:
    metadata:
      labels:
        app: consul
        release: shop
        component: server
        hasDNS: "true"
    spec:
      volumes:
        - name: config
          configMap:
            name: shop-consul-server-config
        - name: extra-config
          emptyDir: {}
        - name: tmp-extra-config
          configMap:
            name: shop-consul-server-tmp-config
      containers:
        - name: consul
          image: "hashicorp/consul:1.14.11"
          env:
            - name: ADVERTISE_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
            - name: HOST_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.hostIP
            - name: CONSUL_DISABLE_PERM_MGMT
              value: "true"
            - name: GOSSIP_KEY
              valueFrom:
                secretKeyRef:
                  name: consul-gossip
                  key: key
          command:
            - "/bin/sh"
            - "-ec"
            - |
              cp /consul/tmp/extra-config/extra-from-values.json /consul/extra-config/extra-from-values.json
              [ -n "${HOST_IP}" ] && sed -Ei "s|HOST_IP|${HOST_IP?}|g" /consul/extra-config/extra-from-values.json
              [ -n "${HOSTNAME}" ] && sed -Ei "s|HOSTNAME|${HOSTNAME?}|g" /consul/extra-config/extra-from-values.json

              exec /usr/local/bin/docker-entrypoint.sh consul agent \
                -advertise="${ADVERTISE_IP}" \
                -config-dir=/consul/config \
                -encrypt="${GOSSIP_KEY}" \
                -config-dir=/consul/extra-config \
          volumeMounts:
            - name: data-infra
              mountPath: /consul/data
            - name: config
              mountPath: /consul/config
            - name: extra-config
              mountPath: /consul/extra-config
            - name: tmp-extra-config
              mountPath: /consul/tmp/extra-config
          readinessProbe:
            exec:
              command:
                - "/bin/sh"
                - "-ec"
                - |
                  curl http://127.0.0.1:8500/v1/status/leader \
                  2>/dev/null | grep -E '".+"'
  volumeClaimTemplates:
    - metadata:
        name: data-infra
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: shop-consul-client
  namespace: infra
spec:
  template:
    metadata:
      labels:
        app: consul
        release: shop
        component: client
        hasDNS: "true"
    spec:
      volumes:
        - name: data
          emptyDir: {}
        - name: config
          configMap:
            name: shop-consul-client-config
        - name: extra-config
          emptyDir: {}
        - name: tmp-extra-config
          configMap:
            name: shop-consul-client-tmp-config
      containers:
        - name: consul
          image: "hashicorp/consul:1.14.11"
          env:
            - name: CONSUL_DISABLE_PERM_MGMT
              value: "true"
            - name: ADVERTISE_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
            - name: NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: NODE
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: HOST_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.hostIP
            - name: GOSSIP_KEY
              valueFrom:
                secretKeyRef:
                  name: consul-gossip
                  key: key
          command:
            - "/bin/sh"
            - "-ec"
            - |
              CONSUL_FULLNAME="shop-consul"

              cp /consul/tmp/extra-config/extra-from-values.json /consul/extra-config/extra-from-values.json
              [ -n "${HOST_IP}" ] && sed -Ei "s|HOST_IP|${HOST_IP?}|g" /consul/extra-config/extra-from-values.json

              exec /usr/local/bin/docker-entrypoint.sh consul agent \
                -node="${NODE}" \
                -advertise="${ADVERTISE_IP}" \
                -bind=0.0.0.0 \
                -client=0.0.0.0 \
                -node-meta=host-ip:${HOST_IP} \
                -node-meta=pod-name:${HOSTNAME} \
                -hcl='leave_on_terminate = true' \
                -disable-host-node-id=false \
                -hcl='ports { grpc = 8502, grpc_tls = -1 }' \
                -config-dir=/consul/config \
                -datacenter=dc1 \
                -data-dir=/consul/data \
                -encrypt="${GOSSIP_KEY}" \
                -retry-join="${CONSUL_FULLNAME}-server-0.${CONSUL_FULLNAME}-server.${NAMESPACE}.svc:8301" \
                -retry-join="${CONSUL_FULLNAME}-server-1.${CONSUL_FULLNAME}-server.${NAMESPACE}.svc:8301" \
                -retry-join="${CONSUL_FULLNAME}-server-2.${CONSUL_FULLNAME}-server.${NAMESPACE}.svc:8301" \
                -config-dir=/consul/extra-config \
                -domain=consul
          volumeMounts:
            - name: data
              mountPath: /consul/data
            - name: config
              mountPath: /consul/config
            - name: extra-config
              mountPath: /consul/extra-config
            - name: tmp-extra-config
              mountPath: /consul/tmp/extra-config
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop-consul-connect-injector
  namespace: infra
spec:
  replicas: 1
  template:
    metadata:
      labels:
        app: consul
        component: connect-injector
    spec:
      containers:
        - name: sidecar-injector
          image: "hashicorp/consul-k8s-control-plane:1.0.11"
          command:
            - "/bin/sh"
            - "-ec"
            - |
              exec consul-k8s-control-plane inject-connect \
                -consul-image="hashicorp/consul:1.14.11" \
                -release-name="shop"
---
apiVersion: batch/v1
kind: Job
metadata:
  name: shop-consul-gossip-encryption-autogenerate
  namespace: infra
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: gossip-encryption-autogen
          image: "hashicorp/consul-k8s-control-plane:1.0.11"
          args: [gossip-encryption-autogenerate, -secret-name=consul-gossip]
---
apiVersion: v1
kind: Pod
metadata:
  name: shop-consul-test
  namespace: infra
spec:
  containers:
    - name: consul-test
      image: "hashicorp/consul:1.14.11"
      command:
        - "/bin/sh"
        - "-ec"
        - |
          consul members | tee members.txt
          if [ $(grep -c consul-server members.txt) != $(grep consul-server members.txt | grep -c alive) ]; then
            echo "an agent is not alive"
            exit 1
          fi
