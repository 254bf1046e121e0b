# Alerts on the metrics of `consul-init watch`, scraped by a job called consul-init: see docs/watch.md.
groups:
  - name: consul-init
    rules:
      - alert: ConsulQuorumLost
        expr: max by (instance) (consul_init_finding{status="fail", code=~"no-leader|too-few-servers|raft-stale-peers|leader-unsteady|no-servers"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Consul has no working leader, as seen from {{ $labels.instance }}. Run consul-init doctor there.
      - alert: ConsulNoFaultTolerance
        # A cluster of one has no tolerance by design, and no such finding.
        expr: max by (instance) (consul_init_finding{code="no-fault-tolerance"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The loss of one more Consul server stops the cluster of {{ $labels.instance }}. Stop no other.
      - alert: ConsulSplit
        expr: max by (instance) (consul_init_finding{code="cluster-split"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The Consul servers around {{ $labels.instance }} are in separate groups. Run consul-init doctor before you join them.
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
