# promtool test rules deploy/prometheus/watch_test.yml
rule_files: [watch.yml]

tests:
  - name: a fault is one alert while it is placed and the watcher is replaced, and a second fault is another
    interval: 1m
    input_series:
      - series: wireproof_suspect_since_timestamp_seconds{job="w", instance="a", kind="unplaced", name="all"}
        values: _x10 1800000600x9 stale
      - series: wireproof_suspect_since_timestamp_seconds{job="w", instance="a", kind="receiver", name="n2"}
        values: _x20 1800000600x9 stale
      - series: wireproof_suspect_since_timestamp_seconds{job="w", instance="b", kind="receiver", name="n2"}
        values: _x35 1800000600x24 stale
      - series: wireproof_suspect_since_timestamp_seconds{job="w", instance="b", kind="sender", name="n5"}
        values: _x50 1800003000x9 stale
    alert_rule_test:
      - {eval_time: 9m, alertname: WireproofSuspect, exp_alerts: []}
      - eval_time: 10m
        alertname: WireproofSuspect
        exp_alerts:
          - exp_labels: &first {severity: critical, job: w, since: "1800000600"}
            exp_annotations:
              summary: Data is damaged in transit, and where is not known yet
              description: &description Run 'wireproof report' on the watch's log to see the evidence.
      - eval_time: 20m
        alertname: WireproofSuspect
        exp_alerts:
          - &placed
            exp_labels: *first
            exp_annotations: {summary: "Data is damaged in transit: receiver n2", description: *description}
      - eval_time: 50m
        alertname: WireproofSuspect
        exp_alerts:
          - *placed
          - exp_labels: {severity: critical, job: w, since: "1800003000"}
            exp_annotations: {summary: "Data is damaged in transit: sender n5", description: *description}
      - {eval_time: 71m, alertname: WireproofSuspect, exp_alerts: []}
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="WireproofSuspect", since="1800000600"}[49m])
        eval_time: 59m30s
        exp_samples:
          - labels: '{alertname="WireproofSuspect", alertstate="firing", job="w", severity="critical", since="1800000600"}'
            value: 49

  - name: a node that stays unverified alerts, and one that joins, is late or leaves does not
    interval: 1m
    input_series:
      - series: wireproof_last_verified_timestamp_seconds{job="w", node="dead"}
        values: 0x900
      - series: wireproof_last_verified_timestamp_seconds{job="w", node="sound"}
        values: 0+60x900
      - series: wireproof_last_verified_timestamp_seconds{job="w", node="joins"}
        values: _x600 0x179 46800x120
      - series: wireproof_last_verified_timestamp_seconds{job="w", node="late"}
        values: 0x419 25200+60x480
      - series: wireproof_last_verified_timestamp_seconds{job="w", node="leaves"}
        values: 0x500 stale
    alert_rule_test:
      - {eval_time: 12h, alertname: WireproofNodeNotVerified, exp_alerts: []}
      - eval_time: 12h30m
        alertname: WireproofNodeNotVerified
        exp_alerts:
          - exp_labels: {severity: warning, job: w, node: dead}
            exp_annotations: {summary: No data to or from dead has been checked for hours}

  - name: a watcher that dies or hangs alerts, and one that is replaced does not
    interval: 1m
    input_series:
      - series: wireproof_next_round_timestamp_seconds{job="dies", instance="a"}
        values: 5400x9 stale
      - series: wireproof_next_round_timestamp_seconds{job="hangs", instance="a"}
        values: 0x400
      - series: wireproof_next_round_timestamp_seconds{job="replaced", instance="a"}
        values: 5400x9 stale
      - series: wireproof_next_round_timestamp_seconds{job="replaced", instance="b"}
        values: _x13 5400+60x400
    alert_rule_test:
      - {eval_time: 14m, alertname: WireproofWatchDown, exp_alerts: []}
      - eval_time: 16m
        alertname: WireproofWatchDown
        exp_alerts:
          - &dies
            exp_labels: {severity: warning, job: dies}
            exp_annotations: &down {summary: "wireproof watch is not testing, so damage would go unseen"}
      - eval_time: 6h10m
        alertname: WireproofWatchDown
        exp_alerts: [*dies, {exp_labels: {severity: warning, job: hangs}, exp_annotations: *down}]

  - name: so does one that never started
    alert_rule_test:
      - eval_time: 6m
        alertname: WireproofWatchDown
        exp_alerts: [{exp_labels: {severity: warning}, exp_annotations: *down}]
