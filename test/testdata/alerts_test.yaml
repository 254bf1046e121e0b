# For `promtool test rules`. Each alert has an instance that must fire, and one that comes close and must not.
rule_files: [../../deploy/prometheus/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'consul_init_finding{instance="lost", code="no-leader", status="fail"}', values: 1 1 stale}
      - {series: 'consul_init_finding{instance="lost", code="too-few-servers", status="fail"}', values: _ _ 1x20}
      - {series: 'consul_init_finding{instance="election", code="no-leader", status="fail"}', values: _ _ 1 stale}
      - {series: 'consul_init_finding{instance="short", code="no-fault-tolerance", status="fail"}', values: 1x20}
      - {series: 'consul_init_finding{instance="rolling", code="no-fault-tolerance", status="fail"}', values: _x8 1x3 stale}
      - {series: 'consul_init_finding{instance="split", code="cluster-split", status="fail"}', values: 1x20}
      - {series: 'consul_init_finding{instance="forming", code="cluster-split", status="fail"}', values: _x10 1x2 stale}
      - {series: 'consul_init_certificate_expiry_timestamp_seconds{instance="old", certificate="/tls.crt"}', values: 1000000x20}
      - {series: 'consul_init_certificate_expiry_timestamp_seconds{instance="new", certificate="/tls.crt"}', values: 1300000x20}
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
          - {labels: '{alertname="ConsulSplit", instance="split"}', value: 1}
          - {labels: '{alertname="ConsulCertificateEnding", instance="old"}', value: 1}
          - {labels: '{alertname="ConsulWatchStopped", instance="stuck"}', value: 1}
          - {labels: '{alertname="ConsulWatchStopped", instance="gone"}', value: 1}
