# For `promtool test rules`. Each alert has an instance that must fire, and one that comes close and must not.
rule_files: [../../deploy/prometheus/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'consul_init_has_leader{instance="lost"}', values: 0x20}
      - {series: 'consul_init_has_leader{instance="election"}', values: 1 0 0 1x17}
      - {series: 'consul_init_has_leader{instance="rate-limited"}', values: 1 stale}
      - {series: 'consul_init_outcome{instance="short", outcome="fault-tolerance"}', values: 0x20}
      - {series: 'consul_init_outcome{instance="rolling", outcome="fault-tolerance"}', values: 1x3 0x8 1x7}
      - {series: 'consul_init_finding{instance="rolling", code="no-fault-tolerance", status="fail"}', values: _x4 1x8 stale}
      - {series: 'consul_init_outcome{instance="unlisted", outcome="registered"}', values: 0x20}
      - {series: 'consul_init_outcome{instance="restarting", outcome="member"}', values: 1x8 0x3 1x7}
      - {series: 'consul_init_finding{instance="changing", code="disk-full", status="fail"}', values: 1x5 stale}
      - {series: 'consul_init_finding{instance="changing", code="udp-blocked", status="fail"}', values: _x6 1x14}
      - {series: 'consul_init_finding{instance="warned", code="key-served", status="warn"}', values: 1x20}
      - {series: 'consul_init_finding{instance="split", code="cluster-split", status="warn"}', values: 1x20}
      - {series: 'consul_init_finding{instance="forming", code="cluster-split", status="fail"}', values: _x10 1x2 stale}
      - {series: 'consul_init_certificate_expiry_timestamp_seconds{instance="old", certificate="/tls.crt"}', values: 1000000x20}
      - {series: 'consul_init_certificate_expiry_timestamp_seconds{instance="new", certificate="/tls.crt"}', values: 1300000x20}
      - {series: 'consul_init_auto_encrypt_expiry_timestamp_seconds{instance="client"}', values: 259200x20}
      - {series: 'consul_init_last_look_timestamp_seconds{instance="stuck"}', values: 0x20}
      - {series: 'consul_init_last_look_timestamp_seconds{instance="busy"}', values: 0+60x20}
      - {series: 'up{instance="gone", job="consul-init"}', values: 0x20}
      - {series: 'up{instance="unrelated", job="node"}', values: 0x20}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="ConsulQuorumLost", instance="lost"}', value: 1}
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="ConsulQuorumLost", instance="lost"}', value: 1}
          - {labels: '{alertname="ConsulNoFaultTolerance", instance="short"}', value: 1}
          - {labels: '{alertname="ConsulOutcomeFails", instance="unlisted"}', value: 1}
          - {labels: '{alertname="ConsulFailure", instance="changing"}', value: 1}
          - {labels: '{alertname="ConsulSplit", instance="split"}', value: 1}
          - {labels: '{alertname="ConsulCertificateEnding", instance="old"}', value: 1}
          - {labels: '{alertname="ConsulWatchStopped", instance="stuck"}', value: 1}
          - {labels: '{alertname="ConsulWatchStopped", instance="gone"}', value: 1}
