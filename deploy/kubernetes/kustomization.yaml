# Three servers, a client on each node and a workload that depends on them.
# An overlay must point the image "consul-init" at your own build: see docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: consul
resources:
  - namespace.yaml
  - server.yaml
  - client.yaml
  - app.yaml
