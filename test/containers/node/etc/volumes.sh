# Makes a directory for each server's claim, and prints its PersistentVolume.
for n in 0 1 2; do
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
