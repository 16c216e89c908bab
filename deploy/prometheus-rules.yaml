groups:
  - name: flapwatch
    rules:
      - alert: IamFight
        expr: max by (kind) (flapwatch_findings{kind=~"conflict|oscillation"}) > 0
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "{{ $value }} open IAM findings of kind {{ $labels.kind }}" }
      - alert: FlapwatchNotScanning
        expr: time() - max(flapwatch_last_scan_timestamp_seconds) > 900 or absent(flapwatch_last_scan_timestamp_seconds)
        for: 5m
        labels: { severity: critical }
        annotations: { summary: flapwatch has not read the states for 15 minutes }
      - alert: FlapwatchSourcesFailing
        expr: max by (type) (flapwatch_source_failures{type!="log"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations: { summary: "{{ $value }} sources of type {{ $labels.type }} are failing; see /ui/sources" }
      - alert: FlapwatchReadsStale
        expr: max(flapwatch_oldest_read_age_seconds) > 7200
        for: 15m
        labels: { severity: warning }
        annotations: { summary: A policy has not been read for two hours; raise reads_per_minute }
      - alert: FlapwatchAlertsStuck
        expr: max(min_over_time(flapwatch_outbox_pending[30m])) > 0
        labels: { severity: warning }
        annotations: { summary: Alerts have been waiting for 30 minutes; see /ui/sources }
