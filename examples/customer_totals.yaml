# Keeps each customer's order count, revenue and latest order time. The totals
# stay exact when orders are read again, because each row records which ones it
# holds.
#
# Table:   create 'crm:customer_stats', 's'
# Message: {"order_id":"o1","customer_id":"c1","amount":12.30,"order_ts":"2026-02-03 04:05:06.789"}
input:
  redpanda:
    seed_brokers: ["${KAFKA:localhost:9092}"]
    topics: [orders]
    consumer_group: customer_totals

output:
  hbase_upsert:
    zookeeper_quorum: ${ZOOKEEPER:localhost:2181}
    table: crm:customer_stats
    row_key: { field: customer_id }
    families:
      s:
        orders: { type: BIGINT, aggregate: count }
        revenue: { type: "DECIMAL(14,2)", aggregate: sum, field: amount }
        last_order: { type: TIMESTAMP(3), aggregate: max, field: order_ts }
    position:
      column: s:position
      # Faster, if the topic is keyed by customer and one group runs at a time:
      # keyed: true
