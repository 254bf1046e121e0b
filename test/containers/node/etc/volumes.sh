# Makes directories for the servers' claims, and prints their PersistentVolumes.
# None is used twice, so a new claim always gets an empty one.
for n in {1..40}; do
  mkdir -p "/var/lib/volumes/$n"
  cat <<EOF
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: volume-$n}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /var/lib/volumes/$n}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-1]}]
EOF
done
