# Joins each order to its customer, without a cache.
input:
  redpanda:
    seed_brokers: ["${KAFKA}"]
    topics: ["${TOPIC}"]
    consumer_group: ${GROUP}
    stop_at_end: true

pipeline:
  processors:
    - hbase_lookup:
        zookeeper_quorum: ${ZOOKEEPER}
        table: crm:customers
        row_key: { field: customer_id }
        families:
          info:
            name: STRING
            tier: STRING
            country: STRING
          limits:
            credit_limit: DECIMAL(12,2)
            updated_at: TIMESTAMP(3)
        target: customer

output:
  drop: {}
