# Prometheus alert rules for connect. Load them with rule_files.
groups:
  - name: connect
    rules:
      - alert: ConnectWritesStalled
        expr: hbase_oldest_unacked_seconds > 120
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has held a message for {{ $value | humanizeDuration }}"
          description: HBase is away, or a table, family or permission is missing. The log says which. Nothing is lost meanwhile.

      - alert: ConnectPartitionHalted
        expr: input_halted > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} is halted in partition {{ $labels.partition }} of {{ $labels.source }}"
          description: A bad message halts its partition. The log gives the offset and the cause. Correct the schema, or set dead_letter.

      - alert: ConnectDeadLetters
        expr: increase(hbase_dead_letters[15m]) > 0 or increase(output_dead_letters[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} sent messages to dead_letter"
          description: Each has its cause in the metadata or header dead_letter_cause.

      - alert: ConnectLookupsFailing
        expr: increase(hbase_lookups_failed[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} flagged messages whose lookup failed"
          description: A key or a stored row does not fit the schema, or max_retries ran out.

      - alert: ConnectRetryingHBase
        expr: sum by (job, instance, cause) (rate(hbase_retries[2m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has been retrying HBase calls for 10 minutes: {{ $labels.cause }}"
          description: This also covers lookups and scans, which wait out an outage. Run connect hbase check on the pipeline.

      - alert: ConnectFallingBehind
        expr: |
          sum by (job, topic) (redpanda_lag) > 100000
          and
          sum by (job, topic) (deriv(redpanda_lag[10m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.job }} is {{ $value | humanize }} records behind on {{ $labels.topic }}, and losing ground"
          description: If flushes are slow, the region servers are the limit. Otherwise add instances, up to the partition count.
