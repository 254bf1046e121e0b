# Values for HashiCorp's consul chart. Only the image is needed for consul-init: see docs/kubernetes.md.
global:
  # The Dockerfile's drop-in target, built on the Consul that you run. Change this to the name that you pushed it under.
  image: consul-drop-in:dev
  gossipEncryption:
    secretName: consul-gossip
    secretKey: key
  # Without these, any pod could write to Consul and read that key.
  tls:
    enabled: true
  acls:
    manageSystemACLs: true
# The chart's probe calls a server ready before it votes, and no value changes that.
# Before the first upgrade, give its StatefulSet a minReadySeconds, as the same page shows.
server:
  replicas: 3
  # A server that crashes keeps its vote, and one that left gets it back sooner.
  # Servers that all left at once still find their clients again.
  extraConfig: |
    {"autopilot": {"min_quorum": 3, "server_stabilization_time": "2s"}, "rejoin_after_leave": true}
client:
  enabled: true
