# Translated from Flink SQL by `connect from-flink`. docs/flink.md lists where it differs from Flink on purpose.
# Set the environment variable HBASE_SITE to the path of the cluster's hbase-site.xml.

input:
  redpanda:
    seed_brokers: ['kafka:9092']
    topics: [shop.products]
    # Kafka divides partitions within a group, as Flink does not: no other job may use this one.
    consumer_group: mirror
    start_offset: committed
output:
  broker:
    pattern: fan_out
    outputs:
      - # The statement on line 11.
        hbase_upsert:
          # The table names no ZooKeeper quorum, so Flink read it from hbase-site.xml.
          hbase_site: |-
            ${HBASE_SITE}
          table: products
          row_key:
            mapping: |-
              root = sql_cast(sql_read(this.id, "INT"), "INT", "STRING")
          families:
            p:
              name: STRING
              price: DECIMAL(10,2)
              updated: BIGINT
          # A field is missing only where Debezium says that it has not changed. Flink would store the placeholder.
          absent: skip
        processors:
          - changelog:
              format: debezium
              # An update that changes these fields deletes the old row.
              key: [id]
              # Flink takes these fields as they are, whatever the message says of their types.
              encodings:
                id: none
                name: none
                updated: none
          - mapping: |-
              root = if !errored() && sql_compare(sql_read(this.id, "INT"), 0, ">", "INT") != true { deleted() }
      - # The statement on line 12.
        redpanda:
          seed_brokers: ['kafka:9092']
          topic: prices
          key: "${! @flink_key }"
        processors:
          - changelog:
              format: debezium
              # An update that changes these fields deletes the old row.
              key: [id]
              # Flink takes these fields as they are, whatever the message says of their types.
              encodings:
                id: none
          - mapping: |-
              meta flink_key = "{\"id\":" + sql_json(sql_read(this.id, "INT")) + "}"
              meta kafka_tombstone_message = @changelog_op == "-D"
              root = if @changelog_op == "-D" { "" } else { {
                "price": sql_read(this.price, "DECIMAL(10,2)")
              } }
