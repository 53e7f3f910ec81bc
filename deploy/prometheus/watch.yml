# For 'wireproof watch --metrics'. Load these instead of alerts.yml, which has an alert for each pair.
groups:
  - name: wireproof-watch
    rules:
      # The time of a fault's first mismatch names its alert, so the alert stays the same one
      # when the fault is placed. The range carries it over a restart of the watcher.
      - alert: WireproofSuspect
        expr: >-
          group by (job, since) (count_values by (job)
          ("since", last_over_time(wireproof_suspect_since_timestamp_seconds[10m])))
        labels:
          severity: critical
        annotations:
          summary: >-
            Data is damaged in transit
            {{- range printf "wireproof_suspect_since_timestamp_seconds{job=%q} == %s" $labels.job $labels.since | query }}
            {{- if eq .Labels.kind "unplaced" }}, and where is not known yet
            {{- else }}: {{ .Labels.kind }} {{ .Labels.name }}{{ end }}{{ end }}
          description: Run 'wireproof report' on the watch's log to see the evidence.

      # Rounds are at most 90 minutes apart. A node that was never verified has 0.
      - alert: WireproofNodeNotVerified
        expr: time() - max by (job, node) (wireproof_last_verified_timestamp_seconds) > 6 * 3600
        for: 6h
        labels:
          severity: warning
        annotations:
          summary: No data to or from {{ $labels.node }} has been checked for hours

      # It is gone, has long been due, or was never there.
      - alert: WireproofWatchDown
        expr: >-
          group by (job) (last_over_time(wireproof_next_round_timestamp_seconds[1d]))
          unless on (job) (wireproof_next_round_timestamp_seconds > time() - 6 * 3600)
          or absent_over_time(wireproof_next_round_timestamp_seconds[1d])
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: wireproof watch is not testing, so damage would go unseen
