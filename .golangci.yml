version: "2"
run:
  build-tags: [containers, life, monitoring, release]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    # The arrows of docs/architecture.md.
    depguard:
      rules:
        host:
          files: ["**/internal/host/**", "!$test"]
          deny:
            - {pkg: github.com/consul-init/consul-init/internal/consul}
            - {pkg: github.com/consul-init/consul-init/internal/rules}
            - {pkg: github.com/consul-init/consul-init/internal/start}
            - {pkg: github.com/consul-init/consul-init/internal/cluster}
            - {pkg: github.com/consul-init/consul-init/internal/lint}
        consul:
          files: ["**/internal/consul/**", "!$test"]
          deny:
            - {pkg: github.com/consul-init/consul-init/internal/rules}
            - {pkg: github.com/consul-init/consul-init/internal/start}
            - {pkg: github.com/consul-init/consul-init/internal/cluster}
            - {pkg: github.com/consul-init/consul-init/internal/lint}
        rules:
          files: ["**/internal/rules/**", "!$test"]
          deny:
            - {pkg: github.com/consul-init/consul-init/internal/start}
            - {pkg: github.com/consul-init/consul-init/internal/cluster}
            - {pkg: github.com/consul-init/consul-init/internal/lint}
            - {pkg: "os$", desc: rules do no I/O}
            - {pkg: "os/", desc: rules do no I/O}
            - {pkg: "net$", desc: rules do no I/O}
            - {pkg: "net/http", desc: rules do no I/O}
            - {pkg: "github.com/consul-init/consul-init/internal/host/process", desc: rules do no I/O}
            - {pkg: "github.com/consul-init/consul-init/internal/host/systemd", desc: rules do no I/O}
        start:
          files: ["**/internal/start/**", "!$test"]
          deny:
            - {pkg: github.com/consul-init/consul-init/internal/cluster}
            - {pkg: github.com/consul-init/consul-init/internal/lint}
        cluster:
          files: ["**/internal/cluster/**", "!$test"]
          deny:
            - {pkg: github.com/consul-init/consul-init/internal/start}
            - {pkg: github.com/consul-init/consul-init/internal/lint}
        lint:
          files: ["**/internal/lint/**", "!$test"]
          deny:
            - {pkg: github.com/consul-init/consul-init/internal/start}
            - {pkg: github.com/consul-init/consul-init/internal/cluster}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
