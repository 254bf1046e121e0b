# Values for HashiCorp's consul chart: see docs/kubernetes.md.
# They hold only the image, since Helm would put any other value in place of yours.
global:
  # The Dockerfile's drop-in target, built on the Consul that you run. Change this to the name that you pushed it under.
  image: consul-drop-in:dev
