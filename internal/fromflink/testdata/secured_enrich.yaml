# Translated from Flink SQL by `connect from-flink`. docs/flink.md lists where it differs from Flink on purpose.
# Set the environment variable FLINK_ORDERS_CA_FILE to the path of a PEM file with the trust store of table orders.
# Set the environment variable FLINK_ORDERS_PASSWORD to the Kafka password of table orders.

input:
  # value.json.ignore-parse-errors is not carried over, since it turns bad fields into nulls that overwrite good cells.
  # A bad message halts its partition instead. To set such messages aside, give hbase_upsert a dead_letter.
  # These options have no counterpart:
  #   properties.max.poll.records
  redpanda:
    seed_brokers: ['kafka:9093']
    tls:
      enabled: true
      root_cas_file: |-
        ${FLINK_ORDERS_CA_FILE}
    sasl:
      - mechanism: SCRAM-SHA-512
        username: etl
        password: |-
          ${FLINK_ORDERS_PASSWORD}
    topics: [orders, returns]
    # Kafka divides partitions within a group, as Flink does not: no other job may use this one.
    consumer_group: enrich
    start_offset: earliest
    transaction_isolation_level: read_committed
pipeline:
  processors:
    - # Not carried over: lookups are batched, and an outage is waited out.
      #   lookup.async = true
      hbase_lookup:
        zookeeper_quorum: zk
        kerberos:
          principal: etl@EXAMPLE.COM
          keytab: /etc/etl.keytab
        table: customers
        row_key: {type: BIGINT, field: buyer.id}
        shape: nested
        families:
          info:
            name: STRING
            tier: STRING
          limits:
            credit: DECIMAL(12,2)
            active: BOOLEAN
        target: c
        on_missing: drop
        cache:
          max_rows: 1000
          expire_after_access: 2h
          cache_missing: false
    - mapping: |-
        root = if !errored() && this.c.limits.active != true { deleted() }
    - mapping: |-
        root = if !errored() && sql_compare(sql_read(this.amount, "DECIMAL(12,2)"), 0, "<>", "DECIMAL(12,2)") != true { deleted() }
    - mapping: |-
        meta flink_key = "{\"order_id\":" + sql_json(sql_read(this.order_id, "STRING")) + "}"
        root = {
          "order_id": sql_read(this.order_id, "STRING"),
          "tier": this.c.info.tier,
          "gross": sql_cast(sql_multiply(sql_read(this.amount, "DECIMAL(12,2)"), sql_read("1.2", "DECIMAL(2,1)"), "DECIMAL(15,3)"), "DECIMAL(15,3)", "DECIMAL(14,2)"),
          "over_limit": sql_compare(sql_read(this.amount, "DECIMAL(12,2)"), this.c.limits.credit, ">", "DECIMAL(12,2)"),
          "sent": sql_format_timestamp(sql_read(@kafka_timestamp_ms, "TIMESTAMP_LTZ(3)"), "2006-01-02 15:04:05.999")
        }
output:
  redpanda:
    seed_brokers: ['plain:9092']
    topic: enriched
    key: "${! @flink_key }"
