# Stores each order from Kafka in HBase, with its customer's tier and credit
# limit. An unknown customer leaves both null. load_customers.yaml fills the
# table that is looked up.
#
# Table:   create 'crm:orders', 'o'
# Message: {"order_id":"o1","customer_id":"c1","amount":12.30,"quantity":4,"status":"paid","order_ts":"2026-02-03 04:05:06.789"}
input:
  redpanda:
    seed_brokers: ["${KAFKA:localhost:9092}"]
    topics: [orders]
    consumer_group: enrich_orders

pipeline:
  processors:
    - hbase_lookup:
        zookeeper_quorum: ${ZOOKEEPER:localhost:2181}
        table: crm:customers
        row_key: { field: customer_id }
        families:
          info:
            tier: STRING
          limits:
            credit_limit: DECIMAL(12,2)
        target: customer
        cache: { max_rows: 500000, expire_after_write: 10m }

output:
  hbase_upsert:
    zookeeper_quorum: ${ZOOKEEPER:localhost:2181}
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
