# Translated from Flink SQL by `connect from-flink`. docs/flink.md lists where it differs from Flink on purpose.

input:
  hbase_scan:
    zookeeper_quorum: zk
    table: customers
    row_key: {field: id}
    shape: nested
    families:
      info:
        name: STRING
        tier: STRING
pipeline:
  processors:
    - mapping: |-
        root = if !errored() && sql_or(sql_compare(this.info.tier, "gold", "=", "STRING"), sql_compare(this.info.tier, "platinum", "=", "STRING")) != true { deleted() }
    - mapping: |-
        root = {
          "id": sql_read(this.id, "STRING"),
          "name": sql_upper(this.info.name)
        }
output:
  reject_errored:
    stdout: {}
