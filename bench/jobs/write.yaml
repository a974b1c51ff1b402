# Stores each order under its id.
input:
  redpanda:
    seed_brokers: ["${KAFKA}"]
    topics: ["${TOPIC}"]
    consumer_group: ${GROUP}
    stop_at_end: true

output:
  hbase_upsert:
    zookeeper_quorum: ${ZOOKEEPER}
    table: crm:orders
    row_key: { field: order_id }
    families:
      o:
        customer_id: STRING
        amount: DECIMAL(12,2)
        quantity: INT
        status: STRING
        order_ts: TIMESTAMP(3)
