global:
  image: hashicorp/consul:1.14.11
  gossipEncryption: {secretName: gossip, secretKey: key}
server: {enabled: true, extraConfig: "{}", extraLabels: {}}
client: {extraConfig: "{}"}
