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
  redpanda:
    seed_brokers: ["${KAFKA:localhost:9092}"]
    topic: enriched_orders
    key: ${! @kafka_key }
    # An order that cannot be joined goes here, with its cause and its offset as
    # headers. Without dead_letter, its partition would halt at it.
    dead_letter:
      redpanda:
        seed_brokers: ["${KAFKA:localhost:9092}"]
        topic: rejected_orders
        key: ${! @kafka_key }
