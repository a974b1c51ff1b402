# Translated from Flink SQL by `connect from-flink`. docs/flink.md lists where it differs from Flink on purpose.

input:
  broker:
    inputs:
      - redpanda:
          seed_brokers: ['kafka:9092']
          regexp_topics_include: ["^(?:readings-.*)$"]
          # The table has no group. This one keeps the offsets that Flink keeps in checkpoints.
          consumer_group: connect-readings-3be137c6
          start_offset: "2023-11-14T22:13:20.5Z"
        processors:
          - mutation: |-
              meta flink_source = "1"
      - hbase_scan:
          zookeeper_quorum: zk
          table: sensors
          row_key: {field: id}
          shape: nested
          families:
            s:
              owner: STRING
              model: STRING
        processors:
          - mutation: |-
              meta flink_source = "2"
output:
  switch:
    cases:
      - check: |-
          @flink_source == "1"
        output:
          broker:
            pattern: fan_out
            outputs:
              - # The statement on line 17.
                hbase_upsert:
                  zookeeper_quorum: zk
                  table: latest
                  row_key: {field: sensor}
                  families:
                    r:
                      level: BIGINT
                      owner: {type: STRING, field: sensors.s.owner}
                  # As in Flink, a missing field is a null.
                  absent: as_null
                processors:
                  - hbase_lookup:
                      zookeeper_quorum: zk
                      table: sensors
                      row_key: {field: sensor}
                      shape: nested
                      families:
                        s:
                          owner: STRING
                          model: STRING
                      target: sensors
                      cache:
                        max_rows: 5000
                        expire_after_write: 1m30s
                  - # A row that fails the rest of ON counts as a miss.
                    mutation: |-
                      root.sensors = if !errored() && sql_compare(this.sensors.s.model, "test", "<>", "STRING") != true { null }
              - # The statement on line 19.
                hbase_upsert:
                  zookeeper_quorum: zk
                  table: stats
                  row_key:
                    mapping: |-
                      root = sql_concat([sql_concat([sql_read(this.region, "STRING"), "|"]), sql_read(this.sensor, "STRING")])
                  families:
                    t:
                      region: STRING
                      n: {type: BIGINT, aggregate: count}
                      high:
                        type: BIGINT
                        aggregate: count
                        mapping: |-
                          root = (if sql_compare(sql_read(this.level, "INT"), 100, ">", "INT") == true { true } else { null })
                      total: {type: BIGINT, aggregate: sum, field: level}
                      low: {type: INT, aggregate: min, field: level}
                  # Each row records here the last offsets that its totals hold, so a replay adds nothing twice.
                  # To continue from the totals that Flink left, start at its offsets and add adopt: true.
                  # If all of a row's messages come through one partition, add keyed: true, which is much faster.
                  position:
                    column: t:_position
                  # As in Flink, a missing field is a null.
                  absent: as_null
      - check: |-
          @flink_source == "2"
        output:
          # The statement on line 20.
          hbase_upsert:
            zookeeper_quorum: zk
            table: sensors_copy
            row_key: {field: id}
            families:
              s:
                owner: {type: STRING, field: s.owner}
                model: {type: STRING, field: s.model}
            # As in Flink, a missing field is a null.
            absent: as_null
