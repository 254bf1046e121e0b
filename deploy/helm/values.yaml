# Values for HashiCorp's consul chart. Only the image is needed for consul-init: see docs/kubernetes.md.
global:
  # The Dockerfile's drop-in target. Change this to the name that you pushed it under.
  image: consul-drop-in:dev
  gossipEncryption:
    secretName: consul-gossip
    secretKey: key
server:
  replicas: 3
client:
  enabled: true
