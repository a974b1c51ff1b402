# Copies the customers in a Kafka topic to HBase, and exits at the topic's end.
#
# Table:   create 'crm:customers', 'info', 'limits'
# Message: {"customer_id":"c1","name":"Ada","tier":"gold","country":"DE","credit_limit":1234.50,"updated_at":"2026-02-03 04:05:06.789"}
input:
  redpanda:
    seed_brokers: ["${KAFKA:localhost:9092}"]
    topics: [customers]
    consumer_group: load_customers
    stop_at_end: true

output:
  hbase_upsert:
    zookeeper_quorum: ${ZOOKEEPER:localhost:2181}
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
