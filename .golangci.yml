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
    - forbidigo
    - gocritic
    - lll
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
            - {pkg: github.com/consul-init/consul-init/internal/gather}
            - {pkg: github.com/consul-init/consul-init/internal/handover}
            - {pkg: github.com/consul-init/consul-init/internal/start}
            - {pkg: github.com/consul-init/consul-init/internal/cluster}
            - {pkg: github.com/consul-init/consul-init/internal/lint}
        consul:
          files: ["**/internal/consul/**", "!$test"]
          deny:
            - {pkg: github.com/consul-init/consul-init/internal/rules}
            - {pkg: github.com/consul-init/consul-init/internal/gather}
            - {pkg: github.com/consul-init/consul-init/internal/handover}
            - {pkg: github.com/consul-init/consul-init/internal/start}
            - {pkg: github.com/consul-init/consul-init/internal/cluster}
            - {pkg: github.com/consul-init/consul-init/internal/lint}
        rules:
          files: ["**/internal/rules/**", "!$test"]
          deny:
            - {pkg: github.com/consul-init/consul-init/internal/gather}
            - {pkg: github.com/consul-init/consul-init/internal/handover}
            - {pkg: github.com/consul-init/consul-init/internal/start}
            - {pkg: github.com/consul-init/consul-init/internal/cluster}
            - {pkg: github.com/consul-init/consul-init/internal/lint}
            - {pkg: "os$", desc: rules do no I/O}
            - {pkg: "os/", desc: rules do no I/O}
            - {pkg: "net$", desc: rules do no I/O}
            - {pkg: "net/http", desc: rules do no I/O}
            - {pkg: "context", desc: rules do no I/O}
            - {pkg: "math/rand", desc: rules do no I/O}
            - {pkg: "crypto/rand", desc: rules do no I/O}
            - {pkg: "github.com/consul-init/consul-init/internal/host/process", desc: rules do no I/O}
            - {pkg: "github.com/consul-init/consul-init/internal/host/systemd", desc: rules do no I/O}
        gather:
          files: ["**/internal/gather/**", "!$test"]
          deny:
            - {pkg: github.com/consul-init/consul-init/internal/handover}
            - {pkg: github.com/consul-init/consul-init/internal/start}
            - {pkg: github.com/consul-init/consul-init/internal/cluster}
            - {pkg: github.com/consul-init/consul-init/internal/lint}
        handover:
          files: ["**/internal/handover/**", "!$test"]
          deny:
            - {pkg: github.com/consul-init/consul-init/internal/start}
            - {pkg: github.com/consul-init/consul-init/internal/cluster}
            - {pkg: github.com/consul-init/consul-init/internal/lint}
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
    # What rules may not take from the packages whose types they use.
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^time\.(Now|Since|Until|Sleep|After|Tick|New).*$', msg: rules get the time as a fact}
        - {pattern: '^(gossip\.Client|consulapi\.(RPC|Client)|machine\.(Local|Machine|Files|Disk))$', msg: rules do no I/O}
    lll:
      line-length: 140
      tab-width: 4
    gocritic:
      enabled-checks: [initClause]
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [forbidigo], path-except: ^internal/rules/}
      - {linters: [forbidigo], path: _test\.go$}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
