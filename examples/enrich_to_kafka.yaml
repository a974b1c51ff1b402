# Adds the customer to each order, and sends the order to another topic under
# the same key. An unknown customer gives "customer": null.
#
# Table:   create 'crm:customers', 'info', 'limits'
# Message: {"order_id":"o1","customer_id":"c1","amount":12.30}
input:
  redpanda:
    seed_brokers: ["${KAFKA:localhost:9092}"]
    topics: [orders]
    consumer_group: enrich_to_kafka

pipeline:
  processors:
    - hbase_lookup:
        zookeeper_quorum: ${ZOOKEEPER:localhost:2181}
        table: crm:customers
        row_key: { field: customer_id }
        families:
          info: { name: STRING, tier: STRING }
          limits:
            credit_limit: DECIMAL(12,2)
        target: customer
        cache: { max_rows: 500000, expire_after_write: 10m }

output:
  # An order whose lookup failed halts its partition instead of going on without a customer.
  reject_errored:
    redpanda:
      seed_brokers: ["${KAFKA:localhost:9092}"]
      topic: enriched_orders
      key: ${! @kafka_key }
