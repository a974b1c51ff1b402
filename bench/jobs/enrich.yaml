# Stores each order with its customer's tier and credit limit.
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
        cache: { max_rows: 500000, expire_after_write: 10m }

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
        tier: { type: STRING, field: customer.tier }
        credit_limit: { type: "DECIMAL(12,2)", field: customer.credit_limit }
