# Three servers, a client on each node and a workload that depends on them, with TLS and default-deny ACLs.
# up.sh makes the Secrets and an overlay with your image, and applies this: see docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: consul
resources:
  - namespace.yaml
  - network-policy.yaml
  - server.yaml
  - client.yaml
  - app.yaml
