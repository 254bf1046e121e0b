# Alerts on the metrics of `consul-init watch`, scraped by a job called consul-init: see docs/watch.md.
# Each waits for longer than its fault lasts in a rolling restart.
groups:
  - name: consul-init
    rules:
      - alert: ConsulQuorumLost
        expr: min by (instance) (consul_init_has_leader) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No Consul leader serves a read through {{ $labels.instance }}. Run consul-init doctor there.
      - alert: ConsulNoFaultTolerance
        # A cluster of one has no tolerance by design, and this outcome works there.
        expr: min by (instance) (consul_init_outcome{outcome="fault-tolerance"}) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The loss of one more Consul server stops the cluster of {{ $labels.instance }}. Stop no other.
      - alert: ConsulOutcomeFails
        expr: min by (instance, outcome) (consul_init_outcome{outcome!~"leader|fault-tolerance"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The outcome {{ $labels.outcome }} fails for the Consul agent on {{ $labels.instance }}. Run consul-init doctor there.
      - alert: ConsulSplit
        expr: max by (instance) (consul_init_finding{code="cluster-split"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The Consul servers around {{ $labels.instance }} are in separate groups. Run consul-init doctor before you join them.
      - alert: ConsulFailure
        # It catches every failure, also one that changes its code, or that no outcome shows yet.
        expr: max by (instance) (consul_init_finding{status="fail"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: consul-init watch on {{ $labels.instance }} reports a failure. Read its log, or run consul-init doctor there.
      - alert: ConsulCertificateEnding
        expr: consul_init_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The certificate {{ $labels.certificate }} on {{ $labels.instance }} has less than 14 days left.
      - alert: ConsulWatchStopped
        expr: max by (instance) (up{job="consul-init"} == 0 or time() - consul_init_last_look_timestamp_seconds > 300)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: consul-init watch on {{ $labels.instance }} has stopped looking, so its other alerts are silent.
