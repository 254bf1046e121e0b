- id: consul-init-lint
  name: consul-init lint
  description: Finds what would keep the Consul agents in deployment files from forming a cluster.
  language: golang
  entry: consul-init lint
  # Agents are compared with each other, so the hook takes whole directories and not the changed files.
  args: [.]
  pass_filenames: false
  files: \.(ya?ml|json|hcl|service|conf|env)$
